// Package outdir is the life of the folder that a sweep writes: it is claimed,
// filled with whole files by any number of processes, and finished. Processes
// agree through renames alone, which shared filesystems make atomic.
//
// # Format
//
// Folders outlive the program that wrote them, so any change needs a new version, and an unknown one is refused.
// This is version 2. The folder is the Zarr result itself, or OUT.unfinished for a result that is one file.
//
//	NAME/KEY      a Zarr result's chunk, under its final key. It is done if it exists and is not empty.
//	R/N           chunk N of a file's result R, as the file stores it. A GeoTIFF's
//	              is its blocks in C order, and then the size of each in 32 bits.
//	.halofs-sweep/
//	  state.json  version; settings, an object of strings; source_files, a digest of their names, sizes and times;
//	              remote_files, one of the versions of URLs, if there are any; layout, as in package sweep;
//	              began, a time as in RFC 3339; work
//	  job-*.key   the key to a Slurm job's arguments
//	  WORK/       named by work; holds temporary files, which are synced and renamed into place
//	    results/results.json  each result's name and units if it has its own, NumPy type, and missing cell in base64
//	    code/code.json        from the digest of each name in a program to the digest of its content
//	    condemned/            present once a seam has been found
//
// Finishing writes the coordinates, then the metadata, and removes .halofs-sweep. The root attribute halofs_sweep,
// which is a metadata item in a GeoTIFF, keeps the text of state.json, less began and work, and with code.
//
// Version 1 has no layout or began, a program's arguments in settings, and its one result in WORK/type/type.json.
// WORK/checked/ and WORK/reach/ say that its finished chunks and its program's reach have been checked.
package outdir
