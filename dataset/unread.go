package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/halofs/halofs/internal/quote"
	"github.com/halofs/halofs/internal/source/ranged"
	"github.com/halofs/halofs/internal/store/remote"
)

const translate = "gdal_translate -of netCDF %s out.nc"

// unread is the kinds of file that users bring and halofs does not read, with a command that gives one that it does.
var unread = []struct {
	kind    string
	starts  func(head []byte) bool
	command string
}{
	{"a tar archive", func(head []byte) bool { return len(head) > 262 && string(head[257:262]) == "ustar" }, "tar -xf %s"},
	{"compressed with gzip", startsWith("\x1f\x8b", "\x1f\x9d"), "gzip -dk %s"},
	{"compressed with bzip2", startsWith("BZh"), "bzip2 -dk %s"},
	{"compressed with xz", startsWith("\xfd7zXZ"), "xz -dk %s"},
	{"compressed with zstd", startsWith("\x28\xb5\x2f\xfd"), "zstd -d %s"},
	{"HDF4", startsWith("\x0e\x03\x13\x01"), "gdalmdimtranslate %s out.nc"},
	{"JPEG 2000", startsWith("\x00\x00\x00\x0cjP  ", "\xff\x4f\xff\x51"), translate},
	{"a PNG or JPEG picture", startsWith("\x89PNG", "\xff\xd8\xff"), translate},
	{"an Esri ASCII grid", startsWith("ncols", "NCOLS"), translate},
	{"an Erdas Imagine file", startsWith("EHFA_HEADER_TAG"), translate},
	{"a GeoPackage or another SQLite file", startsWith("SQLite format 3"), translate},
	{"NetCDF's text form, CDL", startsWith("netcdf "), "ncgen -4 -o out.nc %s"},
	{"a NumPy array", startsWith("\x93NUMPY"), `python -c 'import sys, numpy, zarr; zarr.save("out.zarr", numpy.load(sys.argv[1]))' %s`},
	{"a Git LFS pointer", startsWith("version https://git-lfs"), "git lfs pull -I %s"},
	{"GRIB", isGRIB, "cdo -f nc4 copy %s out.nc"},
}

// isGRIB allows for a bulletin's heading before the first message, whose eighth byte is its edition.
func isGRIB(head []byte) bool {
	_, rest, found := bytes.Cut(head, []byte("GRIB"))
	return found && len(rest) > 3 && (rest[3] == 1 || rest[3] == 2)
}

// An unreadError refuses a file whose kind is known.
type unreadError struct{ error }

func (e unreadError) Unwrap() error { return e.error }

func isUnread(err error) bool { return errors.As(err, new(unreadError)) }

var errWebPage = errors.New("a web page, such as a server gives for a folder or to ask for a login")

// refuseUnread gives nil for a file that it does not recognise.
func refuseUnread(name string, head []byte) error {
	if ranged.IsWebPage(head) {
		return unreadError{fmt.Errorf("%s is %w", name, errWebPage)}
	}
	for _, u := range unread {
		if u.starts(head) {
			return unreadError{fmt.Errorf("%s is %s, which halofs does not read; %s", name, u.kind, conversion(u.command, name))}
		}
	}
	return nil
}

// conversion tells how to run a command on a file.
func conversion(command, file string) string {
	steps := "run"
	if remote.IsURL(file) {
		steps, file = "download it and run", path.Base(file)
	}
	if strings.HasPrefix(file, "-") {
		file = "./" + file
	}
	return steps + ": " + fmt.Sprintf(command, quote.Shell(file))
}
