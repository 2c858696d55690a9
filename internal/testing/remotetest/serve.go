package remotetest

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

// Serve gives the URL of a loopback server that lasts as long as the test.
func Serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}
