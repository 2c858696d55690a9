package icechunk

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxConfigBytes = 1 << 20
	maxContainers  = 1000
	maxTextBytes   = 16 << 10 // of a path, a URL or an ETag
)

var errManyContainers = fmt.Errorf("the virtual chunk containers are past the limit of %d", maxContainers)

// A container is what the configuration says of the virtual chunks whose locations start with prefix.
type container struct {
	name, prefix string
	endpoint     string // of an S3 server other than Amazon's, or ""
}

// addContainer leaves out the bare schemes, such as "gcs", that early releases wrote into every repository.
func addContainer(all []container, name, prefix, kind, endpoint string) []container {
	if !strings.Contains(prefix, "://") {
		return all
	}
	if kind == "tigris" && endpoint == "" {
		endpoint = "https://t3.storage.dev"
	}
	return append(all, container{name, strings.TrimSuffix(prefix, "/") + "/", endpoint})
}

// parseYAMLConfig reads version 1's configuration, in which a tag tells the kind of a store.
func parseYAMLConfig(text []byte) (all []container, err error) {
	var config struct {
		Containers map[string]struct {
			Name   string
			Prefix string `yaml:"url_prefix"`
			Store  yaml.Node
		} `yaml:"virtual_chunk_containers"`
	}
	if err := yaml.Unmarshal(text, &config); err != nil {
		return nil, fmt.Errorf("%.200s", strings.Join(strings.Fields(err.Error()), " "))
	}
	if len(config.Containers) > maxContainers {
		return nil, errManyContainers
	}
	for _, key := range slices.Sorted(maps.Keys(config.Containers)) {
		c := config.Containers[key]
		var options struct {
			Endpoint string `yaml:"endpoint_url"`
		}
		_ = c.Store.Decode(&options) // That of a local folder is only a path.
		all = addContainer(all, c.Name, c.Prefix, strings.TrimPrefix(c.Store.Tag, "!"), options.Endpoint)
	}
	return all, nil
}

// parseFlexConfig reads version 2's configuration, in which a store is a map whose one key is its kind.
func parseFlexConfig(data []byte) (all []container, err error) {
	if len(data) == 0 {
		return nil, nil
	} else if len(data) > maxConfigBytes {
		return nil, fmt.Errorf("it is past the limit of %d MiB", maxConfigBytes>>20)
	}
	b := &buffer{data: data}
	width := b.number(len(data)-1, 1)
	root := flexValue{b, len(data) - 2 - width, width, b.number(len(data)-2, 1)}
	containers := root.get("virtual_chunk_containers")
	if containers.count() > maxContainers {
		return nil, errManyContainers
	}
	for i := range containers.count() {
		_, c := containers.entry(i)
		var kind, endpoint string
		if store := c.get("store"); store.count() > 0 {
			key, options := store.entry(0)
			kind, endpoint = string(key), options.get("endpoint_url").text()
		}
		all = addContainer(all, c.get("name").text(), c.get("url_prefix").text(), kind, endpoint)
	}
	return all, b.err
}

// A flexValue is a value in a FlexBuffer. Only maps and strings are read, and any other is taken for an empty one.
type flexValue struct {
	*buffer
	at, width int // of the value, which is an offset back to its contents
	packed    int // its kind, and in the low two bits the width of the numbers in its contents
}

const flexString, flexMap = 5, 9

// contents gives where the elements start, their number, and the width of numbers.
func (v flexValue) contents(kind int) (start, count, width int) {
	if v.packed>>2 != kind {
		return 0, 0, 0
	}
	start, width = v.at-v.number(v.at, v.width), 1<<(v.packed&3)
	if count = v.number(start-width, width); count > maxTextBytes {
		v.err = errors.New("a string or a map is past the limit of its length")
	}
	if v.err != nil {
		return 0, 0, 0
	}
	return start, count, width
}

func (v flexValue) text() string {
	start, count, _ := v.contents(flexString)
	return string(v.bytes(start, count))
}

func (v flexValue) count() int {
	_, count, _ := v.contents(flexMap)
	return count
}

// entry cuts a key that is longer than any that is looked for.
func (v flexValue) entry(i int) (key []byte, value flexValue) {
	const longestKey = 32
	start, count, width := v.contents(flexMap)
	keys, keyWidth := start-3*width-v.number(start-3*width, width), v.number(start-2*width, width)
	at := keys + i*keyWidth
	at -= v.number(at, keyWidth)
	key, _, _ = bytes.Cut(v.bytes(at, min(longestKey, len(v.data)-at)), []byte{0})
	return key, flexValue{v.buffer, start + i*width, width, v.number(start+count*width+i, 1)}
}

func (v flexValue) get(name string) flexValue {
	for i := range v.count() {
		if key, value := v.entry(i); string(key) == name {
			return value
		}
	}
	return flexValue{buffer: v.buffer}
}
