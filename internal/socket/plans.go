package socket

import (
	"cmp"
	"fmt"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/internal/tile"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/views/space"
)

// keptSpaces is how many sets of options keep their plans.
const keptSpaces = 8

// A planRequest comes with every request about a plan, so that any connection can answer it. What it leaves out is the server's.
type planRequest struct {
	Halo         int
	Connectivity string
	Chunks       map[string]int
	HaloAlong    map[string]int `json:"halo_along"`
	Pad          string
}

type plans struct {
	dataset  *dataset.Dataset
	defaults space.Options
	spaces   *lru.Cache[string, *space.Spaces]
	files    *tile.Files
	policy   *tile.Policy
}

func newPlans(options Options) *plans {
	spaces, _ := lru.New[string, *space.Spaces](keptSpaces) // Fails only for a size below 1.
	policy := tile.PolicyOptions{NoPrefetch: options.Reader.Prefetch == 0, DropFirstPass: !options.Dataset.Remote}
	return &plans{
		dataset: options.Dataset, defaults: options.Space, spaces: spaces, files: tile.NewFiles(options.Dataset),
		policy: tile.NewPolicy(options.Dataset, options.Reader, policy),
	}
}

// spacesFor returns what makes a request's plans, and a name for its options.
func (p *plans) spacesFor(r planRequest) (_ *space.Spaces, name string, err error) {
	options := p.defaults
	if options.Connectivity, err = planner.ParseConnectivity(cmp.Or(r.Connectivity, options.Connectivity.String())); err != nil {
		return nil, "", err
	}
	if r.Pad != "" {
		if options.Pad, err = planner.ParsePad(r.Pad); err != nil {
			return nil, "", err
		}
	}
	if r.Chunks != nil {
		options.Chunks = r.Chunks
	}
	if r.HaloAlong != nil {
		options.HaloAlong = r.HaloAlong
	}
	name = fmt.Sprintf("%#v", options)
	spaces, ok := p.spaces.Get(name)
	if !ok {
		if spaces, err = space.New(p.dataset, options); err == nil {
			p.spaces.Add(name, spaces)
		}
	}
	return spaces, name, err
}

func (c *connection) onPlan(r request) (any, error) {
	v, err := c.variable(r)
	if err != nil {
		return nil, err
	}
	spaces, name, err := c.server.plans.spacesFor(r.Plan)
	if err != nil {
		return nil, refusal{err}
	}
	plan, err := spaces.Plan(c.ctx, v, r.Plan.Halo)
	if err != nil {
		return nil, err
	}
	switch r.Op {
	case "plan":
		return map[string]int{"length": plan.Len()}, nil
	case "split":
		return split(plan, r)
	}
	return c.onTile(r, tile.Pass{Name: fmt.Sprintf("%q %d %s", v.Name, r.Plan.Halo, name), Plan: plan, Variables: []*dataset.Variable{v}})
}

func split(plan *planner.Plan, r request) (any, error) {
	start, stop := r.Span[0], r.Span[1]
	switch {
	case start < 0 || start > stop || stop > plan.Len():
		return nil, refuse("a plan of %d tiles has none from %d to %d", plan.Len(), start, stop)
	case r.Pieces < 1 || min(r.Pieces, stop-start) > planner.MaxListedChunks:
		return nil, refuse("a plan splits into 1 to %d pieces, not %d", planner.MaxListedChunks, r.Pieces)
	}
	lengths := []int{}
	for _, piece := range plan.Slice(start, stop).Split(r.Pieces) {
		lengths = append(lengths, piece.Len())
	}
	return map[string][]int{"lengths": lengths}, nil
}

// A TileReply describes a tile. Its parts are its values, and on a cell axis its tables.
type TileReply struct {
	Tile   int             `json:"tile"`
	Key    string          `json:"key"`
	Owned  [][2]int        `json:"owned"`
	Local  [][2]int        `json:"local"`
	Inside [][2]int        `json:"inside"`
	Parts  map[string]part `json:"parts"`
}

type part struct {
	DType string `json:"dtype"`
	Shape []int  `json:"shape"`
}

func (c *connection) onTile(r request, pass tile.Pass) (any, error) {
	v, place, found := pass.Variables[0], r.Tile, r.Tile >= 0 && r.Tile < pass.Plan.Len()
	if r.Key != "" {
		place, found = pass.Plan.Find(r.Key)
	}
	if !found {
		return nil, unknown{fmt.Errorf("the plan of %s has no tile %s", v.Name, cmp.Or(r.Key, fmt.Sprint(r.Tile)))}
	}
	chunk, err := pass.Plan.Chunk(place)
	if err != nil {
		return nil, err
	}
	tiler, err := c.server.plans.files.Of(v)
	if err != nil {
		return nil, refusal{err}
	}
	spec := tile.Spec{Reader: c.server.Reader, Plan: pass.Plan, Chunk: chunk}
	parts := Parts(tiler.Values(spec, v), tiler.Tables(spec))
	if r.Op == "tile" {
		reply := DescribeTile(chunk, parts)
		reply.Tile = place
		return reply, nil
	}
	wanted, ok := parts[r.Part]
	switch {
	case !ok:
		return nil, unknown{fmt.Errorf("the tiles of %s have no %s", v.Name, r.Part)}
	case r.Part != "values":
		return c.fill(c.ctx, wanted, r.Offset)
	}
	visit := c.server.plans.policy.Visit(pass, place, chunk)
	visit.Begin()
	reply, err := c.fill(c.ctx, wanted, r.Offset)
	if err == nil && r.Offset+int64(reply.Bytes) == wanted.Cells.Size() {
		visit.Finish()
	}
	return reply, err
}

// Parts names what a tile has.
func Parts(values render.Variable, tables []render.Variable) map[string]render.Variable {
	parts := map[string]render.Variable{"values": values}
	for _, table := range tables {
		parts[table.Name] = table
	}
	return parts
}

// DescribeTile gives what Python makes a tile from, less its place in a plan.
func DescribeTile(chunk *planner.Chunk, parts map[string]render.Variable) TileReply {
	reply := TileReply{0, chunk.Key, pairs(chunk.Owned), pairs(chunk.Local), pairs(chunk.Inside), map[string]part{}}
	for name, p := range parts {
		reply.Parts[name] = part{p.DType.String(), append([]int{}, p.Shape...)}
	}
	return reply
}

func pairs(box nd.Box) [][2]int {
	pairs := make([][2]int, len(box))
	for d, side := range box {
		pairs[d] = [2]int{side.Start, side.Stop}
	}
	return pairs
}
