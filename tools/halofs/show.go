package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/tools/halofs/internal/picture"
)

// The widths of a picture, in pixels or columns.
const leastPixels, usualPixels, mostPixels = 8, 900, 4096

type showCommand struct {
	source        sourceFlags
	memory        memoryFlag
	variable, png string
	width         int
	scale         [2]float64
}

func newShowCommand() *cobra.Command {
	var c showCommand
	cmd := &cobra.Command{
		Use:   "show [flags] SOURCE",
		Short: "Draw one plane of a variable, in the terminal or as a PNG",
		Long: `Show draws one plane of a variable with north up, in colour with a scale. Missing cells are
grey. --sel and --isel choose the plane and the region; by default it is the first plane.`,
		Example: `  halofs show dem.tif
  halofs show ocean.zarr --var temperature --sel time=2021-03-02,lat=20..60 --isel depth=3
  halofs show ocean.zarr --var U --range=-1..1 --png currents.png`,
		Args: exactArgs("SOURCE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case cmd.Flags().Changed("width") && (c.width < leastPixels || c.width > mostPixels):
				return fmt.Errorf("--width takes %d to %d, not %d", leastPixels, mostPixels, c.width)
			case cmd.Flags().Changed("png") && !strings.EqualFold(filepath.Ext(c.png), ".png"): // It might be the source.
				return errors.New("--png takes the name of the picture, which must end in .png")
			}
			return c.run(cmd.Context(), cmd.OutOrStdout(), args[0])
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&c.variable, "var", "", "the `NAME` of the variable to draw (default: the first with spatial dimensions)")
	flags.StringVar(&c.png, "png", "", "write the picture to `FILE` in place of the terminal")
	flags.IntVar(&c.width, "width", 0, "draw the plane at most `N` columns or pixels wide (default: what fits the terminal, or 900)")
	flags.Func("range", "the `ENDS` of the scale, such as 0..30 (default: those of the values drawn)", c.setRange)
	c.memory.register(flags)
	c.source.register(flags)
	return cmd
}

func (c *showCommand) setRange(text string) error {
	ends := strings.Split(strings.NewReplacer("..", "\n", ":", "\n", ",", "\n").Replace(text), "\n")
	for i, end := range ends {
		number, err := parseNumber(end)
		if len(ends) != 2 || err != nil || isNotFinite(number) {
			return errors.New("give two numbers, such as 0..30 or -1.5..1.5")
		}
		c.scale[i] = number
	}
	if slices.Sort(c.scale[:]); c.scale[0] == c.scale[1] {
		return errors.New("its ends must differ")
	}
	return nil
}

func (c *showCommand) run(ctx context.Context, out io.Writer, source string) error {
	ds, err := c.source.open(ctx, source)
	if err != nil {
		return err
	}
	defer ds.Close()
	v, others, err := chooseShown(ds, c.variable)
	if err != nil {
		return err
	}
	room := terminalRoom(out)
	if c.png != "" {
		room = size{usualPixels, usualPixels * 4 / 5}
	}
	if c.width > 0 {
		room = size{c.width, c.width}
	}
	d := &drawing{ds: ds, v: v, room: room, budget: c.memory.apply()}
	if overview := c.overviewFor(ctx, source, d); overview != nil {
		defer overview.ds.Close()
		d = overview
	}
	p, err := d.draw(ctx)
	if err != nil {
		return err
	}
	if p.Range = c.scale; c.png == "" {
		if others != nil {
			p.Notes = append(p.Notes, "--var also takes "+(&variableGroup{names: others}).label())
		}
		return p.WriteText(out, coloursOf(out))
	}
	var encoded bytes.Buffer
	if err := p.WritePNG(&encoded); err != nil {
		return err
	}
	return os.WriteFile(c.png, encoded.Bytes(), 0o666)
}

// chooseShown returns the named variable, or else the first that has a plane, and the names of the others that do.
func chooseShown(ds *dataset.Dataset, name string) (v *dataset.Variable, others []string, err error) {
	if name != "" {
		v, err = ds.Variable(name)
		return v, nil, err
	}
	drawable := slices.DeleteFunc(slices.Clone(ds.Variables), func(v *dataset.Variable) bool {
		return !v.IsData || !isDrawable(v.DType) || len(v.Space.Dims) == 0 && len(v.Dims) < 2
	})
	if len(drawable) == 0 {
		return nil, nil, errors.New("no data variable has a plane of numbers to draw: halofs info lists what there is")
	}
	// A model's fields say more than its cell areas and masks, which often come first.
	v = slices.MaxFunc(drawable, func(a, b *dataset.Variable) int {
		return cmp.Or(min(len(a.Space.Dims), 1)-min(len(b.Space.Dims), 1), min(a.TimeDim, 0)-min(b.TimeDim, 0))
	})
	for _, other := range drawable {
		if other != v {
			others = append(others, other.Name)
		}
	}
	return v, others, nil
}

func isDrawable(dtype array.DType) bool { return dtype.IsNumber() || dtype.Kind == array.Bool }

// overviewFor stands in for a TIFF that is too large to read with the smallest of its overviews that fills the room, or else gives nil.
func (c *showCommand) overviewFor(ctx context.Context, source string, d *drawing) (chosen *drawing) {
	if !d.v.Space.IsRaster() || c.source.Isel != nil || d.planeChunks() <= d.mostChunks() {
		return nil
	}
	for _, group := range d.ds.Groups {
		if !strings.HasPrefix(group, "overview_") {
			continue
		}
		flags := c.source
		flags.Group = group
		ds, err := flags.open(ctx, source)
		if err != nil {
			break
		}
		v, err := ds.Variable(d.v.Name)
		if err != nil || !v.Space.IsRaster() || v.Shape()[v.Space.Dims[0]] < d.room.height && v.Shape()[v.Space.Dims[1]] < d.room.width {
			_ = ds.Close()
			break
		}
		if chosen != nil {
			_ = chosen.ds.Close()
		}
		chosen = &drawing{ds: ds, v: v, room: d.room, budget: d.budget, notes: []string{"from the file's " + group}}
	}
	return chosen
}

// size counts pixels.
type size struct{ width, height int }

// fitting is the largest size within s that is so many times as wide as high.
func (s size) fitting(aspect float64) size {
	const thinnest = 8
	if isNotFinite(aspect) {
		aspect = 1
	}
	aspect = min(max(aspect, 1.0/thinnest), thinnest)
	width := min(float64(s.width), float64(s.height)*aspect)
	return size{max(int(width+0.5), 1), max(int(width/aspect+0.5), 1)}
}

func terminalOf(out io.Writer) (descriptor int, isTerminal bool) {
	if file, ok := out.(*os.File); ok {
		return int(file.Fd()), term.IsTerminal(int(file.Fd()))
	}
	return -1, false
}

// terminalRoom leaves lines for the picture's notes and the next prompt.
func terminalRoom(out io.Writer) size {
	descriptor, _ := terminalOf(out)
	columns, lines, _ := term.GetSize(descriptor)
	columns, lines = cmp.Or(max(columns, 0), 80), cmp.Or(max(lines, 0), 45)
	return size{max(columns-picture.Margin-1, leastPixels), 2 * max(lines-picture.TextLines-4, leastPixels)}
}

// coloursOf follows https://no-color.org and https://bixense.com/clicolors.
func coloursOf(out io.Writer) picture.Colours {
	_, isTerminal := terminalOf(out)
	isForced := !slices.Contains([]string{"", "0"}, os.Getenv("CLICOLOR_FORCE"))
	switch {
	case os.Getenv("NO_COLOR") != "" || !isForced && (!isTerminal || os.Getenv("TERM") == "dumb"):
		return picture.NoColours
	case slices.Contains([]string{"truecolor", "24bit"}, os.Getenv("COLORTERM")):
		return picture.TrueColours
	}
	return picture.Colours256
}

// drawing is one variable on its way to a picture.
type drawing struct {
	ds     *dataset.Dataset
	v      *dataset.Variable
	room   size
	budget int64
	notes  []string
}

func (d *drawing) draw(ctx context.Context) (*picture.Picture, error) {
	switch v := d.v; {
	case !isDrawable(v.DType):
		return nil, fmt.Errorf("%s holds %s, and only numbers can be drawn", v.Name, typeName(v.DType))
	case decodedBytes(v) == 0:
		return nil, fmt.Errorf("%s has no cells", v.Name)
	}
	l, err := d.lay(ctx)
	if err != nil {
		return nil, err
	}
	p := &picture.Picture{Title: shortened(d.v.Name), X: l.x, Y: l.y, Width: l.width, Height: l.height, Outside: make([]bool, len(l.cells))}
	if meaning := describeMeaning(d.v); cf.LongName(d.v.Attrs) != "" {
		p.Title += ": " + meaning
	} else if meaning != "" {
		p.Title += " " + meaning
	}
	for pixel, cell := range l.cells {
		p.Outside[pixel] = cell == noCell
	}
	if plane := d.describePlane(ctx, l.dims); plane != "" {
		p.Notes = []string{plane}
	}
	if side := coarsen(l, newPlane(d.v, l.dims), d.mostChunks()); side > 1 {
		d.notes = append(d.notes, fmt.Sprintf("sampled in blocks of %d × %[1]d pixels; a region (--sel) shows more", side))
	}
	p.Notes = append(p.Notes, d.notes...)
	p.Values, err = d.read(ctx, newPlane(d.v, l.dims), l.cells, d.v.Values(dataset.Masked))
	return p, err
}

// describePlane says where the plane lies along the other dimensions: "time 2021-03-01T00:00:00 (first of 49)".
func (d *drawing) describePlane(ctx context.Context, drawn []string) string {
	var parts []string
	for i, dim := range d.v.Dims {
		if slices.Contains(drawn, dim) {
			continue
		}
		place := ""
		if i == d.v.TimeDim && d.v.Time.Coordinate != nil {
			place = " " + d.v.Time.Label(0)
		} else if c := d.coordinateOf(dim); c != nil {
			if ends, err := endsOf(ctx, c); err == nil {
				place = strings.TrimRight(" "+ends.text[0]+" "+shortened(cf.Units(c.Attrs)), " ")
			}
		}
		if length := d.v.Chunks[i].Len(); length > 1 {
			place += fmt.Sprintf(" (first of %s)", grouped(length))
		}
		if place != "" {
			parts = append(parts, shortened(dim)+place)
		}
	}
	return strings.Join(parts, ", ")
}

// coordinateOf gives nil for a dimension that has none.
func (d *drawing) coordinateOf(dim string) *dataset.Variable {
	if c, err := d.ds.Variable(dim); err == nil && slices.Equal(c.Dims, []string{dim}) && (c.DType.IsNumber() || c.DType.Kind == array.Bytes) {
		return c
	}
	return nil
}
