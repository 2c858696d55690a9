package views

import "github.com/halofs/halofs/internal/socket"

// Listen also serves the tree's dataset on a socket, out of the same cache, until Close.
// It is called at most once, before the tree is read.
func (t *Tree) Listen(origin socket.Origin) (_ *socket.Server, err error) {
	t.socket, err = socket.Listen(socket.Options{
		Dataset: t.dataset, Reader: t.reader, Space: t.options.Space, Origin: origin,
		Stats: func() any { return t.Stats() }, CountRead: t.CountRead,
	})
	return t.socket, err
}
