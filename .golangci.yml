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
    # Imports go one way: tools → mount → fs → views → planner, cache, dataset → zarr, netcdf → store, codec;
    # and sweep → views. Each rule lists the packages of this module that a folder may import. Tests are exempt.
    depguard:
      rules:
        base:
          list-mode: lax
          files: ["${base-path}/nd/**", "${base-path}/internal/buffers/**", "${base-path}/internal/memory/**", "!$test"]
          allow:
            - github.com/halofs/halofs/nd
            - github.com/halofs/halofs/internal
          deny:
            - { pkg: github.com/halofs/halofs, desc: these packages are below all others }
        planner:
          list-mode: lax
          files: ["${base-path}/planner/**", "!$test"]
          allow:
            - github.com/halofs/halofs/planner
            - github.com/halofs/halofs/nd
            - github.com/halofs/halofs/internal
          deny:
            - { pkg: github.com/halofs/halofs, desc: the planner is geometry and knows no bytes }
            - { pkg: os$, desc: the planner does no I/O }
            - { pkg: net, desc: the planner does no I/O }
        cache:
          list-mode: lax
          files: ["${base-path}/cache/**", "!$test"]
          allow:
            - github.com/halofs/halofs/cache
            - github.com/halofs/halofs/nd
            - github.com/halofs/halofs/internal
          deny:
            - { pkg: github.com/halofs/halofs, desc: the cache knows no formats }
        dataset:
          list-mode: lax
          files: ["${base-path}/dataset/**", "!$test"]
          allow:
            - github.com/halofs/halofs/dataset
            - github.com/halofs/halofs/nd
            - github.com/halofs/halofs/internal
          deny:
            - { pkg: github.com/halofs/halofs, desc: a dataset knows no views or plans }
        readers:
          list-mode: lax
          files: ["${base-path}/dataset/zarr/**", "${base-path}/dataset/netcdf/**", "!$test"]
          allow:
            - github.com/halofs/halofs/dataset/
            - github.com/halofs/halofs/nd
            - github.com/halofs/halofs/internal
          deny:
            - { pkg: github.com/halofs/halofs, desc: readers are below the dataset }
        stores:
          list-mode: lax
          files: ["${base-path}/dataset/store/**", "${base-path}/dataset/codec/**", "${base-path}/dataset/array/**", "!$test"]
          allow:
            - github.com/halofs/halofs/dataset/store
            - github.com/halofs/halofs/dataset/codec
            - github.com/halofs/halofs/dataset/array
            - github.com/halofs/halofs/nd
            - github.com/halofs/halofs/internal
          deny:
            - { pkg: github.com/halofs/halofs, desc: stores and codecs are below the readers }
        views:
          list-mode: lax
          files: ["${base-path}/views/**", "!$test"]
          allow:
            - github.com/halofs/halofs/views
            - github.com/halofs/halofs/planner
            - github.com/halofs/halofs/cache
            - github.com/halofs/halofs/dataset
            - github.com/halofs/halofs/nd
            - github.com/halofs/halofs/internal
          deny:
            - { pkg: github.com/halofs/halofs, desc: views are below what serves them }
        fs:
          list-mode: lax
          files: ["${base-path}/fs/**", "!$test"]
          allow:
            - github.com/halofs/halofs/views$
            - github.com/halofs/halofs/views/tree
            - github.com/halofs/halofs/internal
          deny:
            - { pkg: github.com/halofs/halofs, desc: fs knows no arrays or formats }
        mount:
          list-mode: lax
          files: ["${base-path}/mount/**", "!$test"]
          allow:
            - github.com/halofs/halofs/mount
            - github.com/halofs/halofs/fs
            - github.com/halofs/halofs/views$
            - github.com/halofs/halofs/views/tree
            - github.com/halofs/halofs/internal
          deny:
            - { pkg: github.com/halofs/halofs, desc: a mount serves views through fs }
        sweep:
          list-mode: lax
          files: ["${base-path}/sweep/**", "!$test"]
          allow:
            - github.com/halofs/halofs/sweep
            - github.com/halofs/halofs/views
            - github.com/halofs/halofs/planner
            - github.com/halofs/halofs/cache
            - github.com/halofs/halofs/dataset
            - github.com/halofs/halofs/nd
            - github.com/halofs/halofs/internal
          deny:
            - { pkg: github.com/halofs/halofs, desc: a sweep needs no mount }
        fuse:
          list-mode: lax
          files: [$all, "!${base-path}/fs/**", "!${base-path}/mount/**"]
          deny:
            - { pkg: github.com/hanwen/go-fuse, desc: only fs and mount know FUSE }
  exclusions:
    presets: [std-error-handling]
    rules:
      - { path: _test\.go, linters: [errcheck] }

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
