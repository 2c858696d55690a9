package igeo7

import (
	"math"
	"math/cmplx"

	"github.com/golang/geo/r3"
	"github.com/golang/geo/s1"
	"github.com/golang/geo/s2"

	"github.com/halofs/halofs/internal/aperture7"
	"github.com/halofs/halofs/planner/internal/sphere"
)

const sixty = math.Pi / 3

// icosahedron holds the centres of the base cells.
type icosahedron struct {
	vertices   [12]r3.Vector
	flattening float64
}

func newIcosahedron(at Placement) *icosahedron {
	solid := &icosahedron{flattening: at.Flattening}
	top := sphere.Point(at.Lon, at.Lat)
	const edge = 63.43494882292201 // atan(2), in degrees
	northward := sphere.Point(at.Lon, at.Lat+edge)
	solid.vertices[0], solid.vertices[11] = top.Vector, top.Mul(-1)
	for k := range 5 {
		upper := s2.Rotate(northward, top, s1.Angle(72*k)*s1.Degree)
		solid.vertices[1+k], solid.vertices[6+(k+2)%5] = upper.Vector, upper.Mul(-1)
	}
	return solid
}

func (p point) complex() complex128 {
	return complex(float64(p.a)-float64(p.b)/2, float64(p.b)*math.Sqrt(3)/2)
}

func (solid *icosahedron) centre(p aperture7.Path, depth int) (lon, lat float64) {
	at := solid.vertices[p.Base]
	if lead, _ := p.Lead(); lead != 0 {
		position, edge := point{}, point{1, 0}
		for level := 1; level <= depth; level++ {
			position = position.refined(level).plus(offsets[p.Digits>>(3*(depth-level))&7])
			edge = edge.refined(level)
		}
		// Five faces meet at a base, so angles there are taken modulo 300°.
		radius, fromLead := cmplx.Polar(position.complex() / edge.complex() / offsets[lead].complex())
		angle := sixty*float64(slotOf(p.Base, lead)+5) + fromLead
		slot := int(angle / sixty)
		face := [3]r3.Vector{at, solid.vertices[adjacent[p.Base][slot%5]], solid.vertices[adjacent[p.Base][(slot+1)%5]]}
		angle -= sixty * float64(slot)
		second, third := radius*math.Sin(sixty-angle)/math.Sin(sixty), radius*math.Sin(angle)/math.Sin(sixty)
		at = unproject(face, [3]float64{1 - second - third, second, third})
	}
	lon, lat = sphere.Degrees(s2.Point{Vector: at})
	return lon, sphere.Geodetic(lat, solid.flattening)
}

// unproject inverts Snyder's equal-area projection for the point of a flat face
// with the given barycentric weights. The face's corners are counter-clockwise.
func unproject(face [3]r3.Vector, weights [3]float64) r3.Vector {
	c := face[0].Add(face[1]).Add(face[2]).Normalize()
	far := 0
	for i, w := range weights {
		if w < weights[far] {
			far = i
		}
	}
	// The ray from the centre c through the point meets the side ab at the
	// fraction along, and the point lies at the fraction out of that ray.
	out := 1 - 3*weights[far]
	if out <= 0 {
		return c
	}
	a, b := face[(far+1)%3], face[(far+2)%3]
	along := (weights[(far+2)%3] - weights[far]) / out

	// q lies on the arc ab, at the angle that gives the triangle caq its share of the area of cab.
	// With q = a·cos x + toB·sin x, the area E obeys tan(E/2) = height·T / (1 + c·a + T·c·toB), where T = tan(x/2).
	const thirdOfFace = 4 * math.Pi / 60
	toB := b.Sub(a.Mul(a.Dot(b))).Normalize()
	height, tangent := c.Dot(a.Cross(toB)), math.Tan(along*thirdOfFace/2)
	sin, cos := math.Sincos(2 * math.Atan(tangent*(1+c.Dot(a))/(height-tangent*c.Dot(toB))))
	q := a.Mul(cos).Add(toB.Mul(sin))

	// Equal areas make chords from c grow in proportion to the flat ray.
	sin, cos = math.Sincos(2 * math.Asin(out*q.Sub(c).Norm()/2))
	return c.Mul(cos).Add(q.Sub(c.Mul(c.Dot(q))).Normalize().Mul(sin))
}
