package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"time"
)

// One hour in each file: 600 × 750 cells of U and V, each in four chunks.
var hourlyFiles = fixture{"hourly-200", "make_netcdf.py", []string{"hourly"}}

func init() {
	const mapped, cached = "halofs through U.npy", "halofs through U.npy, with all of it in --cache"
	register(workload{
		name:  "bucket-open",
		about: "open 200 NetCDF-4 files in a bucket as one dataset, with 50 ms added to every request",
		data:  []fixture{hourlyFiles},
		sides: []side{
			{name: ours, run: fromBucket("open")},
			{name: "open_mfdataset on heads fetched together", run: peerFromBucket("open", "heads"), must: 3, rounds: 3},
			{name: "open_mfdataset on cached blocks", run: peerFromBucket("open", "plain"), rounds: 1},
		},
		checks: []check{{about: "requests", value: median(ours, "source_reads")}},
	}, workload{
		name:  "bucket-drift",
		about: "open those files and drift through them, from Python",
		data:  []fixture{hourlyFiles},
		sides: []side{
			{name: ours, run: func(t *trial) error {
				return inBucket(t, func(t *trial, endpoint string) error {
					return t.withPackage("bucket.py", "s3://ocean/*.nc", "drift", "package", endpoint)
				})
			}},
			{name: mapped, run: fromBucket("drift")},
			{name: cached, run: func(t *trial) error { return inBucket(t, driftTwice) }},
			{name: "open_mfdataset on files fetched together", run: peerFromBucket("drift", "whole"), must: 3, rounds: 3},
			{name: "open_dataset in processes that read ahead", run: peerFromBucket("drift", "ahead"), must: 3, rounds: 3},
		},
		checks: []check{
			{about: "server's peak memory, MB", value: median(mapped, serverPeak).megabytes()},
			{about: "requests with --cache", value: median(cached, "source_reads")},
		},
	})
}

func fromBucket(job string) func(*trial) error {
	return func(t *trial) error {
		return inBucket(t, func(t *trial, endpoint string) error { return readBucket(t, endpoint, job) })
	}
}

// readBucket counts the mount's time too.
func readBucket(t *trial, endpoint, job string, flags ...string) error {
	mountpoint, err := t.mount("s3://ocean/*.nc", append(flags, "--endpoint", endpoint, "--anonymous")...)
	if err == nil {
		err = t.withPackage("bucket.py", mountpoint, job, "halofs")
	}
	t.Figures[seconds] += t.Figures[mountSeconds]
	return err
}

func driftTwice(t *trial, endpoint string) error {
	if err := readBucket(t, endpoint, "drift", "--cache", t.folder); err != nil {
		return err
	}
	clear(t.Figures)
	return readBucket(t, endpoint, "drift", "--cache", t.folder)
}

// peerFromBucket tells the peer each file's URL and size, and lets it use plain HTTP, which costs it less than s3fs.
func peerFromBucket(job, reader string) func(*trial) error {
	return func(t *trial) error {
		return inBucket(t, func(t *trial, endpoint string) error {
			return t.withPackage("bucket.py", t.path(hourlyFiles), job, reader, endpoint+"/ocean")
		})
	}
}

// inBucket serves the files as S3 would, late. A real S3 server would take most of the cores that the readers need.
func inBucket(t *trial, run func(t *trial, endpoint string) error) error {
	files, err := os.ReadDir(t.path(hourlyFiles))
	listing := ""
	for _, file := range files {
		info, err := file.Info()
		if err != nil {
			return err
		}
		listing += fmt.Sprintf("<Contents><Key>%s</Key><ETag>%[1]q</ETag><Size>%d</Size></Contents>", file.Name(), info.Size())
	}
	if err != nil {
		return err
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(addedLatency)
		if name := path.Base(r.URL.Path); r.URL.Query().Has("list-type") {
			_, _ = fmt.Fprintf(w, "<ListBucketResult>%s</ListBucketResult>", listing)
		} else {
			w.Header().Set("ETag", fmt.Sprintf("%q", name))
			w.Header().Set("Content-Type", "application/x-netcdf")
			http.ServeFile(w, r, filepath.Join(t.path(hourlyFiles), name))
		}
	}))
	defer server.Close()
	return run(t, server.URL)
}
