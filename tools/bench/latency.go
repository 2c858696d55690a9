package main

import (
	"net/http"
	"net/http/httptest"
	"time"
)

const addedLatency = 50 * time.Millisecond

func init() {
	const window = "tensorstore window"
	register(workload{
		name:  "latency",
		about: "the drift over HTTP with 50 ms added to every request, computing 300 ms per level",
		data:  []fixture{oceanBlosc},
		sides: []side{
			{name: ours, rounds: 1, run: farAway(func(t *trial, url string) error {
				mountpoint, err := t.mount(url)
				if err != nil {
					return err
				}
				return t.python("latency.py", mountpoint, "halofs")
			})},
			{name: window, rounds: 1, run: farAway(func(t *trial, url string) error {
				return t.python("latency.py", url, "tensorstore")
			})},
		},
		checks: []check{
			{about: "time spent waiting, %", value: median(ours, "waiting_percent"), atMost: 10},
			{about: "wait for the first two levels, s", value: median(ours, "first_wait_seconds")},
			{about: "requests", value: median(ours, "source_reads")},
			{about: "time that the " + window + " spent waiting, %", value: median(window, "waiting_percent")},
		},
	})
}

// farAway gives a side the URL of the ocean on a loopback server that answers late.
func farAway(run func(t *trial, url string) error) func(*trial) error {
	return func(t *trial) error {
		files := http.FileServer(http.Dir(t.path(oceanBlosc)))
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(addedLatency)
			files.ServeHTTP(w, r)
		}))
		defer server.Close()
		return run(t, server.URL)
	}
}
