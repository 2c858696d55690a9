package demo

import "math"

// missing marks land. It has NumPy's bits for NaN.
var missing = math.Float32frombits(0x7fc00000)

// elevation is in metres: deep basins, with ridges and a few islands.
func elevation(lon, lat float64) float32 {
	basins := 2600 * math.Sin(3*lon+2*math.Sin(2*lat)) * math.Cos(3*lat)
	ridges := 900 * math.Sin(7*lon+1) * math.Sin(8*lat)
	return float32(math.Cos(lat)*(basins+ridges) - 2200)
}

// slack is 0 on land and rises to 1 in deep water, so that currents stop at a coast.
func slack(lon, lat float64) float64 { return min(max(float64(elevation(lon, lat))/-1000, 0), 1) }

// phase carries the eddies east, through one wavelength in two days.
func phase(hour, lon float64) float64 { return 8*lon - 2*math.Pi*hour/48 }

func eastward(hour, lon, lat float64) float32 {
	return float32(slack(lon, lat) * (0.4*math.Cos(4*lat) + 0.3*math.Sin(phase(hour, lon))*math.Cos(6*lat)))
}

func northward(hour, lon, lat float64) float32 {
	return float32(slack(lon, lat) * -0.3 * math.Cos(phase(hour, lon)) * math.Sin(6*lat))
}

func temperature(hour, lon, lat float64) float32 {
	if elevation(lon, lat) >= 0 {
		return missing
	}
	sun := math.Sin(lon + 2*math.Pi*hour/24)
	return float32(math.Cos(lat)*(29*math.Cos(lat)+0.5*sun+math.Sin(phase(hour, lon))*math.Sin(6*lat)) - 1)
}
