package kerchunk

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	placeholderPattern = regexp.MustCompile(`\{\{\s*([A-Za-z_]\w*)\s*\}\}`)
	errJinja           = errors.New("Jinja beyond plain {{name}} is not supported: write the references out in full")
)

// A template is literal text at even positions, and names at odd ones.
type template []string

func hasJinja(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#")
}

func parseTemplate(text string) (template, error) {
	if len(text) > maxNameBytes {
		return nil, errLongName
	}
	var t template
	done := 0
	for _, match := range placeholderPattern.FindAllStringSubmatchIndex(text, -1) {
		t = append(t, text[done:match[0]], text[match[2]:match[3]])
		done = match[1]
	}
	t = append(t, text[done:])
	if slices.ContainsFunc(t, hasJinja) {
		return nil, errJinja
	}
	return t, nil
}

// render fills a template in from values, and else from the file's own templates.
func (p *parser) render(t template, values map[string]string) (string, error) {
	var text strings.Builder
	for i, part := range t {
		if i%2 == 1 {
			value, ok := values[part]
			if !ok {
				if value, ok = p.templates[part]; !ok {
					return "", fmt.Errorf("{{%.100s}} is not defined", part)
				}
			}
			part = value
		}
		if text.Len()+len(part) > maxNameBytes {
			return "", errLongName
		}
		text.WriteString(part)
	}
	// Parts count too, or empty values would make work that costs nothing.
	if p.room.renderedBytes -= text.Len() + len(t); p.room.renderedBytes < 0 {
		return "", fmt.Errorf("its templates expand past the limit of %d MiB", defaultLimits.renderedBytes>>20)
	}
	if hasJinja(text.String()) {
		return "", errJinja // A template that is itself a function.
	}
	return text.String(), nil
}

// expand fills in the URLs of the listed references, and adds the generated ones.
func (p *parser) expand(generators []generator) error {
	for _, target := range p.targets {
		if !strings.Contains(target.location, "{{") {
			continue
		}
		t, err := parseTemplate(target.location)
		if err == nil {
			target.location, err = p.render(t, nil)
		}
		if err != nil {
			return err
		}
	}
	generated := map[string]*target{}
	for i, g := range generators {
		if err := p.generate(g, generated); err != nil {
			return fmt.Errorf("gen[%d]: %w", i, err)
		}
	}
	return nil
}

// A generator makes one reference for each combination of its dimensions' values.
type generator struct {
	Key, URL, Offset, Length scalar
	Dimensions               map[string]dimension
}

// A scalar is a string, or an integer as text.
type scalar string

func (s *scalar) UnmarshalJSON(value []byte) error {
	if _, err := strconv.ParseInt(string(value), 10, 64); err == nil {
		*s = scalar(value)
		return nil
	}
	return json.Unmarshal(value, (*string)(s))
}

// A dimension is a list, or a range as Python has them.
type dimension struct {
	list        []scalar
	start, step int64
	length      uint64
}

func (d *dimension) UnmarshalJSON(value []byte) error {
	if value[0] == '[' {
		err := json.Unmarshal(value, &d.list)
		d.length = uint64(len(d.list))
		return err
	}
	r := struct {
		Start, Step int64
		Stop        *int64
	}{Step: 1}
	if err := json.Unmarshal(value, &r); err != nil {
		return err
	}
	if r.Stop == nil || r.Step == 0 {
		return errors.New(`a dimension of "gen" needs a stop, and a step other than 0`)
	}
	d.start, d.step = r.Start, r.Step
	// Unsigned, these differences are exact whatever the signs.
	if r.Step > 0 && *r.Stop > r.Start {
		d.length = (uint64(*r.Stop-r.Start)-1)/uint64(r.Step) + 1
	} else if r.Step < 0 && *r.Stop < r.Start {
		d.length = (uint64(r.Start-*r.Stop)-1)/uint64(-r.Step) + 1
	}
	return nil
}

func (d dimension) at(i uint64) string {
	if d.list != nil {
		return string(d.list[i])
	}
	return strconv.FormatInt(d.start+int64(i)*d.step, 10)
}

// maxDimensions is far above the rank of any array, and bounds the work for one reference.
const maxDimensions = 64

// count charges a generator's references to the limit.
func (p *parser) count(g generator) (uint64, error) {
	count, room := uint64(1), uint64(p.room.generated)
	for _, d := range g.Dimensions {
		count = min(count*min(d.length, room+1), room+1)
	}
	if count > room || len(g.Dimensions) > maxDimensions {
		return 0, fmt.Errorf("past the limit of %d generated references, or of %d dimensions", defaultLimits.generated, maxDimensions)
	}
	p.room.generated -= int(count)
	return count, nil
}

func (p *parser) generate(g generator, targets map[string]*target) error {
	if g.Key == "" || g.URL == "" || (g.Offset == "") != (g.Length == "") {
		return errors.New("needs a key, a url, and both or neither of offset and length")
	}
	count, err := p.count(g)
	if err != nil {
		return err
	}
	var templates [4]template
	for i, text := range [...]scalar{g.Key, g.URL, g.Offset, g.Length} {
		if templates[i], err = parseTemplate(string(text)); err != nil {
			return err
		}
	}
	names := slices.Sorted(maps.Keys(g.Dimensions))
	values := map[string]string{}
	made := make(map[string]bool, count)
	for combination := range count {
		for _, name := range names {
			d := g.Dimensions[name]
			values[name], combination = d.at(combination%d.length), combination/d.length
		}
		var fields [4]string
		for i, t := range templates {
			if fields[i], err = p.render(t, values); err != nil {
				return err
			}
		}
		key, url := fields[0], fields[1]
		if made[key] {
			return fmt.Errorf("makes the key %.200q more than once", key)
		}
		made[key] = true
		if targets[url] == nil {
			targets[url] = p.addTarget(url)
		}
		e, ok := entry{target: targets[url], length: wholeFile}, url != ""
		if ok && g.Offset != "" {
			e.offset, e.length, ok = parseRange(fields[2], fields[3])
		}
		if !ok {
			return &entryError{key}
		}
		p.entries[key] = e
	}
	return nil
}
