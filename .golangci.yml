version: "2"

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - nolintlint
    - unconvert
    - wastedassign
  settings:
    errorlint:
      errorf: false # %v hides a cause from errors.Is on purpose, so that a failed read never passes for an absent chunk.
    staticcheck:
      checks: [all, -QF*, -ST1003, -ST1005] # Messages may start with a name such as HDF5.
    # Imports go one way, as docs/architecture.md draws them. Each rule denies one layer to every folder but those that
    # it lists. Tests, their rigs and tools/ are exempt, and packages without a rule, such as nd, are below all others.
    depguard:
      rules:
        codec:
          deny: [{ pkg: github.com/halofs/halofs/internal/codec, desc: "only readers and writers decompress" }]
          files: [$all, "!$test", "!${base-path}/{tools,internal/testing,mount/mounttest,internal/codec,internal/source,internal/render,sweep/internal}/**"]
        store:
          deny: [{ pkg: github.com/halofs/halofs/internal/store, desc: "views get bytes through a dataset" }]
          files: [$all, "!$test", "!${base-path}/{tools,internal/testing,mount/mounttest,internal/store,internal/source,sweep}/**", "!${base-path}/dataset/*.go", "!${base-path}/views/*.go"]
        source:
          deny: [{ pkg: github.com/halofs/halofs/internal/source, desc: "only a dataset opens source formats" }]
          files: [$all, "!$test", "!${base-path}/{tools,internal/testing,mount/mounttest,internal/source,views/internal/timeview,sweep}/**", "!${base-path}/dataset/*.go"]
        remote:
          deny: [{ pkg: github.com/halofs/halofs/internal/store/remote, desc: "these read through the store interface, wherever the bytes lie" }, { pkg: github.com/halofs/halofs/internal/store/anywhere, desc: "only what follows references opens other files" }]
          files: ["${base-path}/internal/source/{zarr,netcdf,tiff,npy,raster,ranged,series}/**", "${base-path}/internal/store/{snapshot,diskcache,zipped}/**", "!$test"]
        series:
          deny: [{ pkg: github.com/halofs/halofs/internal/source, desc: "a series knows no format" }, { pkg: github.com/halofs/halofs/internal/store, desc: "a series reads arrays, not bytes" }]
          files: ["${base-path}/internal/source/series/**", "!$test"]
        joined:
          deny: [{ pkg: github.com/halofs/halofs/internal/source/series, desc: "only a dataset joins files" }, { pkg: github.com/halofs/halofs/internal/source/mosaic, desc: "only a dataset joins files" }, { pkg: github.com/halofs/halofs/internal/source/icechunk, desc: "only a dataset follows references" }, { pkg: github.com/halofs/halofs/internal/source/kerchunk, desc: "only a dataset follows references" }]
          files: [$all, "!$test", "!${base-path}/{tools,internal/testing}/**", "!${base-path}/dataset/*.go"]
        cf:
          deny: [{ pkg: github.com/halofs/halofs/internal/cf, desc: "CF's rules are above arrays, stores and geometry" }]
          files: [$all, "!$test", "!${base-path}/{tools,internal/testing,mount/mounttest,internal/socket,internal/cf,internal/source,internal/render,internal/tile,views,sweep,dataset/internal}/**", "!${base-path}/dataset/*.go"]
        dataset:
          deny: [{ pkg: github.com/halofs/halofs/dataset$, desc: "source formats and writers know no datasets" }]
          files: [$all, "!$test", "!${base-path}/{tools,internal/testing,mount/mounttest,internal/socket,internal/region,internal/tile,views,sweep}/**"]
        array:
          deny: [{ pkg: github.com/halofs/halofs/dataset/array, desc: "stores, the cache, the planner and FUSE know no arrays" }]
          files: [$all, "!$test", "!${base-path}/{tools,internal/testing,mount/mounttest,internal/socket,dataset,internal/cf,internal/source,internal/render,internal/region,internal/tile,internal/demo,views,sweep}/**"]
        cache:
          deny: [{ pkg: github.com/halofs/halofs/cache, desc: "sources do not cache decoded chunks, and tiles reach the cache through regions" }]
          files: [$all, "!$test", "!${base-path}/{tools,internal/testing,mount/mounttest,cache,internal/region,views/internal/pagecache}/**", "!${base-path}/{views,sweep}/*.go"]
        planner:
          deny: [{ pkg: github.com/halofs/halofs/planner, desc: "sources and the cache know no plans" }]
          files: [$all, "!$test", "!${base-path}/{tools,internal/testing,mount/mounttest,internal/socket,planner,internal/tile,views,sweep}/**"]
        render:
          deny: [{ pkg: github.com/halofs/halofs/internal/render, desc: "writers serve views and sweeps" }]
          files: [$all, "!$test", "!${base-path}/{tools,internal/testing,mount/mounttest,internal/socket,internal/render,internal/region,internal/tile,views,sweep}/**"]
        region:
          deny: [{ pkg: github.com/halofs/halofs/internal/region, desc: "regions serve views and sweeps" }]
          files: [$all, "!$test", "!${base-path}/{tools,internal/testing,mount/mounttest,internal/socket,internal/region,internal/tile,views,sweep}/**"]
        tile:
          deny: [{ pkg: github.com/halofs/halofs/internal/tile, desc: "tiles serve halo/ and sweeps" }]
          files: [$all, "!$test", "!${base-path}/{tools,internal/testing,mount/mounttest,internal/socket,internal/tile,views/internal/haloview,sweep}/**"]
        tree:
          deny: [{ pkg: github.com/halofs/halofs/views/tree, desc: "sources know no virtual files" }]
          files: [$all, "!$test", "!${base-path}/{tools,internal/testing,mount/mounttest,internal/render,internal/region,internal/tile,views,sweep,fs,mount}/**"]
        space:
          deny: [{ pkg: github.com/halofs/halofs/views/space, desc: "a variable's plan serves views and sweeps" }]
          files: [$all, "!$test", "!${base-path}/{tools,internal/testing,mount/mounttest,internal/socket,views}/**", "!${base-path}/sweep/*.go"]
        socket:
          deny: [{ pkg: github.com/halofs/halofs/internal/socket, desc: "the socket is started by a tree of views, and a sweep borrows its messages" }]
          files: [$all, "!$test", "!${base-path}/{tools,internal/testing,internal/socket,sweep}/**", "!${base-path}/views/*.go"]
        chunked:
          deny: [{ pkg: github.com/halofs/halofs/views/internal/chunked, desc: "chunked files are dataset.nc and those of time/" }]
          files: [$all, "!$test", "!${base-path}/views/internal/timeview/**", "!${base-path}/views/*.go"]
        pagecache:
          deny: [{ pkg: github.com/halofs/halofs/views/internal/pagecache, desc: "chunked files and tiles never guess about the kernel" }]
          files: [$all, "!$test", "!${base-path}/views/internal/timeview/**", "!${base-path}/views/*.go"]
        views:
          deny: [{ pkg: github.com/halofs/halofs/views$, desc: "views are below what serves them" }]
          files: [$all, "!$test", "!${base-path}/{tools,internal/testing,mount/mounttest,fs,mount}/**"]
        fs:
          deny: [{ pkg: github.com/halofs/halofs/fs, desc: "only a mount uses the file system" }]
          files: [$all, "!$test", "!${base-path}/{tools,internal/testing,mount/mounttest,mount}/**"]
        mount:
          deny: [{ pkg: github.com/halofs/halofs/mount, desc: "a sweep needs no mount" }]
          files: [$all, "!$test", "!${base-path}/{tools,internal/testing,mount/mounttest,mount}/**"]
        sweep:
          deny: [{ pkg: github.com/halofs/halofs/sweep, desc: "nothing but the command runs sweeps" }]
          files: [$all, "!$test", "!${base-path}/{tools,internal/testing,mount/mounttest,sweep}/**"]
        rigs:
          deny: [{ pkg: github.com/halofs/halofs/internal/testing, desc: "the product links no test rig" }]
          files: [$all, "!$test", "!${base-path}/{tools/bench,tools/soak,internal/testing,mount/mounttest}/**"]
        io:
          deny: [{ pkg: os$, desc: "the planner does no I/O" }, { pkg: net, desc: "the planner does no I/O" }]
          files: ["${base-path}/planner/**", "!$test"]
        fuse:
          deny: [{ pkg: github.com/hanwen/go-fuse, desc: "only fs and mount know FUSE" }]
          files: [$all, "!${base-path}/{fs,mount}/**"]
  exclusions:
    presets: [std-error-handling]
    rules:
      - { path: _test\.go, linters: [errcheck] }

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
