package model

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/halofs/halofs/nd"
)

// Python is a process that reads a mount through the Python package of this checkout.
type Python struct {
	cmd      *exec.Cmd
	requests io.Writer
	answers  io.Reader
}

// StartPython starts a client of the mount at point.
func StartPython(interpreter, point string) (*Python, error) {
	_, self, _, _ := runtime.Caller(0)
	folder := filepath.Dir(self)
	cmd := exec.Command(interpreter, "-B", filepath.Join(folder, "client.py"), point)
	cmd.Env = append(os.Environ(), "PYTHONPATH="+filepath.Join(folder, "../../../tools/python/src"))
	cmd.Stderr, cmd.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Setpgid: true}
	requests, inErr := cmd.StdinPipe()
	answers, outErr := cmd.StdoutPipe()
	return &Python{cmd, requests, answers}, errors.Join(inErr, outErr, cmd.Start())
}

// Kill gives the client no chance to tidy up.
func (p *Python) Kill() {
	_ = p.cmd.Process.Kill() // It may have failed already.
	_ = p.cmd.Wait()
}

// ask gives the cells, or the message of the exception that Python raised.
func (p *Python) ask(name string, isBox bool, index [][]int) (answer []byte, raised bool, err error) {
	var length int64
	if err = json.NewEncoder(p.requests).Encode(map[string]any{"variable": name, "box": isBox, "index": index}); err == nil {
		err = binary.Read(p.answers, binary.LittleEndian, &length)
	}
	if err != nil {
		return nil, false, fmt.Errorf("the Python client ended: %w", err)
	}
	answer = make([]byte, max(length, -length))
	_, err = io.ReadFull(p.answers, answer)
	return answer, length < 0, err
}

// ActInPython selects a box or some points from level after level, for at most steps levels.
func (r *Reader) ActInPython(p *Python, steps int) error {
	s, v, isBox := r.store, pick(r, r.store.variables...), r.random.IntN(2) == 0
	for _, level := range r.course(1+r.random.IntN(steps), s.levels()) {
		r.Pace()
		boxes := make([]nd.Box, 1)
		if !isBox {
			boxes = make([]nd.Box, r.length(1000))
		}
		index := make([][]int, len(s.Shape))
		for i := range boxes {
			for d, length := range s.Shape {
				start := r.random.IntN(length)
				if d == s.timeDim {
					start, length = level, min(level+2, length)
				}
				stop := start + 1
				if index[d] = append(index[d], start); isBox {
					stop += r.random.IntN(length - start)
					index[d] = append(index[d], stop)
				}
				boxes[i] = append(boxes[i], nd.Range{Start: start, Stop: stop})
			}
		}
		if err := r.check(p, v, isBox, index, boxes); err != nil {
			return fmt.Errorf("%s%.200v in Python: %w", v.Name, fmt.Sprint(index), err)
		}
	}
	return nil
}

// check holds one selection to the model. It gives the cells of its boxes, unless a chunk under them had a fault while it ran.
func (r *Reader) check(p *Python, v *variable, isBox bool, index [][]int, boxes []nd.Box) error {
	began := r.store.clock.Add(1)
	r.Counts.Reads.Add(1)
	got, raised, err := p.ask(v.Name, isBox, index)
	if err != nil {
		return err
	}
	var want []byte
	for _, box := range boxes {
		cells := r.store.physical(v, box)
		if raised && cells.troubled(0, box.Cells(), began) {
			r.Counts.FailedReads.Add(1)
			return nil
		}
		part := make([]byte, cells.size())
		cells.render(part, 0)
		want = append(want, part...)
	}
	if raised {
		return fmt.Errorf("over sound chunks: %s", got)
	}
	if !bytes.Equal(got, want) {
		return errors.New("the cells are wrong")
	}
	r.Counts.Bytes.Add(int64(len(got)))
	return nil
}
