package matrix

import (
	"reflect"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
)

func TestEveryWayOfSavingGivesTheSameNumbers(t *testing.T) {
	want := [][]float64{{1, -0.5, 0}, {2, 0.25, -1}}
	for name, text := range map[string]string{
		"typed":          "1 -0.5  0\n\n 2 .25 -1",
		"savetxt":        "# weights\n1.0e+00 -5.0e-01 0.0e+00\n2.0e+00 2.5e-01 -1.0e+00\n",
		"Excel":          "\ufeff1,-0.5,0,,\r\n2,0.25,-1,,\r\n,,,,\r\n",
		"Excel, German":  "Gewichte;;\r;1;-0,5;0\r;2;0,25;-1",
		"Excel, Unicode": "\xff\xfe1\x00\t\x00-\x00.\x005\x00\t\x000\x00\n\x002\x00\t\x00.\x002\x005\x00\t\x00-\x001\x00",
		"quoted":         `"1","-0,5","0"` + "\n" + `"2","0,25","-1"`,
		"decimal commas": "1 -0,5 0\n2 0,25 -1",
		"aligned":        "1,\t-0.5,\t0,\n2\t\t0.25\t-1",
		"a paper":        "Table 1: weights\n+1 −1/2 0\n2 1/4 −1",
		"Fortran":        "  0.1D+01 -0.5D+00  0.0D+00\n  0.2D+01  0.25D+00 -0.1D+01",
		"JSON":           "[[1,-0.5,0],[2,0.25,-1]]",
		"print":          "[[ 1.   -0.5\n   0.  ]\n [ 2.    0.25 -1.  ]]\n",
		"repr":           "array([[ 1.  , -0.5 ,  0.  ],\n       [ 2.  ,  0.25, -1.  ]], dtype=float32)",
		"MATLAB":         "% weights\nw = [1, -0.5, 0; 2, 0.25, -1];",
		"MATLAB, lines":  "[1, -0.5, 0\n 2, 0.25, -1]",
		"pandas":         ",0,1,2\n0,1.0,-0.5,0.0\n1,2.0,0.25,-1.0\n",
		"write.csv":      "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",1,-0.5,0\n\"2\",2,0.25,-1\n",
		"write.table":    "\"V1\" \"V2\" \"V3\"\n\"1\" 1 -0.5 0\n\"2\" 2 0.25 -1\n",
		"a header":       "west,middle,east\n1,-0.5,0\n2,0.25,-1",
		"ArcGIS":         "3 2\n1 -0.5 0\n2 0.25 -1",
	} {
		if got, err := Parse([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestWhatIsUnclearIsRefusedWithItsLine(t *testing.T) {
	for text, cause := range map[string]string{
		"":                           "no numbers",
		"PK\x03\x04\x00":             "neither text",
		"1 2 1\n\n2 4\n":             "line 3 has 2 numbers, but line 1 has 3",
		"l 2 1\n2 4 2\n1 2 1":        `line 1: "l" is no number`,
		"#DIV/0!,2,1\n2,4,2\n1,2,1":  `line 1: "DIV/0!" is no number`,
		"NA 1 NA\n1 1 1\nNA 1 NA":    `line 1: "NA" is no number`,
		"1,,1\n2,4,2":                `line 1: "" is no number`,
		",1,\n1,1,1\n,1,":            `line 1: "" is no number`,
		"0,25\n0,5\n0,25":            "one number or two",
		"0,1,2\n1,2,1\n2,4,2\n1,2,1": "numbers of the columns",
		"[[[1, 2]], [[3, 4]]]":       ".npy",
	} {
		_, err := Parse([]byte(text))
		testenv.WantError(t, err, cause)
	}
}
