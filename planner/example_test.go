package planner_test

import (
	"context"
	"fmt"
	"log"

	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/planner/healpix"
	"github.com/halofs/halofs/planner/raster"
)

// A year of a global raster, planned on its stored chunks.
func Example() {
	grid, err := raster.New(raster.Axis{Len: 180}, raster.Axis{Len: 360, Period: 360})
	if err != nil {
		log.Fatal(err)
	}
	stored := nd.RegularGrid([]int{365, 180, 360}, []int{1, 90, 120})
	plan, err := planner.New(planner.Spec{Stored: stored, Grid: grid, Halo: 2, CellSize: 4})
	if err != nil {
		log.Fatal(err)
	}
	i, _ := plan.Find("10.0.0")
	chunk, _ := plan.Chunk(i)
	fmt.Println("owned", chunk.Owned, "local", chunk.Local)
	fmt.Println("cells", chunk.Cells)

	cost, _ := plan.Cost(context.Background())
	fmt.Println(cost.Chunks, "chunks,", cost.HaloCells, "halo cells,", cost.ForeignChunks, "foreign chunks")
	// Output:
	// owned [{10 11} {0 90} {0 120}] local [{0 1} {0 90} {2 122}]
	// cells [[{10 11}] [{0 92}] [{358 360} {0 122}]]
	// 2190 chunks, 1331520 halo cells, 10950 foreign chunks
}

// Seven cells of a HEALPix level, in two chunks of different lengths, with no dataset.
func ExampleFromBounds() {
	level, _ := healpix.New(healpix.Options{Level: 2})
	axis, err := planner.AxisOf(level, []uint64{0, 1, 2, 3, 4, 5, 12})
	if err != nil {
		log.Fatal(err)
	}
	plan, _ := planner.FromBounds(axis, []int{0, 4, 7}, 1, planner.Vertex)
	for chunk, err := range plan.Chunks() {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("owned", chunk.Owned[0], "halo", chunk.Halo(0), "axis", chunk.Indices(0), "local", chunk.Local[0])
	}
	// Output:
	// owned {0 4} halo [4 6] axis [0 1 2 3 4 6] local {0 4}
	// owned {4 7} halo [1 3] axis [1 3 4 5 6] local {2 5}
}

// Making a plan plans no halo, so 201 million cells cost no more than a few.
func ExampleUniform() {
	level, _ := healpix.New(healpix.Options{Level: 12})
	plan, _ := planner.Uniform(planner.WholeAxis(level), 512*512, 1, planner.Vertex)
	chunk, _ := plan.Chunk(100)
	fmt.Println(plan.Len(), "chunks; chunk", chunk.Key, "has", chunk.HaloCells(), "halo cells")
	// Output: 768 chunks; chunk 100 has 2052 halo cells
}

func ExamplePlan_Split() {
	plan, _ := planner.New(planner.Spec{Stored: nd.Grid{nd.Irregular([]int{60, 10, 20, 30, 40, 20})}})
	for _, piece := range plan.Split(3) {
		fmt.Println("chunks", piece.Key(0), "to", piece.Key(piece.Len()-1))
	}
	// Output:
	// chunks 0 to 0
	// chunks 1 to 3
	// chunks 4 to 5
}

func ExamplePlan_Reorder() {
	plan, _ := planner.New(planner.Spec{Stored: nd.Grid{nd.Regular(30, 10)}})
	backward, _ := plan.Reorder([]int{2, 1, 0})
	fmt.Println(backward.Key(0), backward.Owned(0))
	// Output: 2 [{20 30}]
}

// The second worker is three times as fast as the first.
func ExamplePlan_Partition() {
	level, _ := healpix.New(healpix.Options{Level: 6})
	plan, _ := planner.Uniform(planner.WholeAxis(level), 1024, 1, planner.Vertex)
	shares, err := plan.Partition(nil, []float64{1, 3})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(shares[0].Len(), "and", shares[1].Len(), "chunks")
	// Output: 12 and 36 chunks
}

func ExampleCellTile_Neighborhoods() {
	level, _ := healpix.New(healpix.Options{Level: 2})
	plan, _ := planner.Uniform(planner.WholeAxis(level), 2, 1, planner.Edge)
	chunk, _ := plan.Chunk(1)
	batches, err := chunk.CellTile().Neighborhoods(planner.Disc(1))
	if err != nil {
		log.Fatal(err)
	}
	axis := chunk.Indices(0)
	for batch := range batches {
		for i := range batch.Len() {
			fmt.Print("cell ", axis[batch.First+i], " touches")
			for _, offset := range batch.Of(i) {
				local := batch.Base + int(offset)
				fmt.Print(" ", axis[local])
			}
			fmt.Println()
		}
	}
	// Output:
	// cell 2 touches 71 8 3 0
	// cell 3 touches 2 9 6 1
}

func ExampleBracket() {
	levels, _ := planner.Bracket([]float64{0, 6, 12, 24}, 15)
	fmt.Printf("%+v\n", levels)
	// Output: {Before:2 After:3 Weight:0.25}
}
