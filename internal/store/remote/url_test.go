package remote

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/halofs/halofs/internal/testing/remotetest"
)

func TestRedact(t *testing.T) {
	for source, want := range map[string]string{
		"data/what?.zarr":                           "data/what?.zarr",
		"https://example.org/a.zarr/":               "https://example.org/a.zarr",
		"https://example.org/a@v1.zarr?sig=s3cr3t":  "https://example.org/a@v1.zarr",
		"https://example.org?sig=s3cr3t&by=a@b":     "https://example.org",
		"https://example.org/a#s3cr3t":              "https://example.org/a",
		"https://me:s3cr3t@example.org:8443/a":      "https://example.org:8443/a",
		"https://s3cr3t@example.org/a":              "https://example.org/a",
		"https://me@lab.org:s3cr3t@example.org/a":   "https://example.org/a",
		"https://me:s3cr3t?x@example.org/a":         "https://…",
		"https://me:x@y/s3cr3t@example.org/a":       "https://…",
		"s3://AKIA:s3cr3t/more@bucket/a":            "s3://…",
		"s3://bucket/100%/a b":                      "s3://bucket/100%/a b",
		"zip::https://me:s3cr3t@example.org/a?s3cr": "zip::https://example.org/a",
	} {
		if got := Redact(source); got != want {
			t.Errorf("Redact(%q) = %q, want %q", source, got, want)
		}
	}
}

func TestBadLocationsAreNamedWithoutTheirSecrets(t *testing.T) {
	remotetest.Isolate(t)
	for location, want := range map[string]string{
		"ftp://me:s3cr3t@example.org/a":   "ftp:// is not supported",
		"https://me:s3cr3t/x@example.org": "not a valid",
		"https://example.org/%zz?s3cr3t":  "not a valid",
		"https:///a?s3cr3t":               "not a valid",
		"s3://AKIA:s3cr3t@bucket/a":       "use the environment",
		"s3://AKIA:s3cr3t/x@bucket/a":     "use the environment",
		"s3://bucket/a?sig=s3cr3t":        "takes no query",
		"s3:///a":                         "bucket name",
		"gs://../a":                       "bucket name",
	} {
		_, err := NewClient(Options{}).Open(t.Context(), location)
		wantFailure(t, err, want)
	}
	_, err := NewClient(Options{Endpoint: "http://me:s3cr3t@127.0.0.1"}).Open(t.Context(), "s3://bucket")
	wantFailure(t, err, "endpoint")
}

// These addresses are only computed.
func TestAddresses(t *testing.T) {
	remotetest.Isolate(t)
	t.Setenv("STORAGE_EMULATOR_HOST", "")
	for _, c := range []struct{ location, region, endpoint, want string }{
		{"s3://ocean/a.zarr/", "", "", "https://ocean.s3.us-east-1.amazonaws.com/a.zarr/U/0"},
		{"s3://ocean", "cn-north-1", "", "https://ocean.s3.cn-north-1.amazonaws.com.cn/U/0"},
		{"s3://data.lab.org/a", "eu-west-2", "", "https://s3.eu-west-2.amazonaws.com/data.lab.org/a/U/0"},
		{"s3://ocean/a b+é%20", "", "s3.example.org", "https://s3.example.org/ocean/a%20b%2B%C3%A9%2520/U/0"},
		{"S3://ocean/a", "", "http://example.org:9000/s3/", "http://example.org:9000/s3/ocean/a/U/0"},
		{"gs://ocean/a", "", "http://example.org", "https://storage.googleapis.com/ocean/a/U/0"},
		{"https://me:pw@example.org/a%2Fb/c d/?sig=x%2By&b=1", "", "", "https://example.org/a%2Fb/c%20d/U/0?sig=x%2By&b=1"},
	} {
		t.Setenv("AWS_REGION", c.region)
		root, err := NewClient(Options{Endpoint: c.endpoint}).locate(t.Context(), c.location)
		if err != nil {
			t.Fatal(err)
		}
		if got := root.address(root.below("U/0").key).String(); got != c.want {
			t.Errorf("%s: got %s, want %s", c.location, got, c.want)
		}
	}
}

func TestMetadataAddressesAreRecognised(t *testing.T) {
	for host, forbidden := range map[string]bool{
		"169.254.169.254": true, "169.254.170.2": true, "::ffff:169.254.169.254": true, "fd00:ec2::254": true, "fe80::1%eth0": true,
		"100.100.100.200": true, "127.0.0.1": false, "10.0.0.1": false, "example.org": false, "::1": false,
	} {
		if got := checkHost(host) != nil; got != forbidden {
			t.Errorf("%s: forbidden is %v", host, got)
		}
	}
}

func TestKeysStayTextBelowTheRoot(t *testing.T) {
	s := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, "%s|%s", r.URL.Path, r.URL.RawQuery)
	})+"/root?sig="+secret, Options{})
	for _, key := range []string{"a b/é", "a?b#c", "%2e%2e/x", "a+b&c", "a\r\nHost: b"} {
		wantBytes(t, s, key, whole, []byte("/root/"+key+"|sig="+secret))
	}
	for _, key := range []string{"../x", "a/../../x", "/x", "a//b", ""} {
		wantFailure(t, getError(t, s, key, whole), "not a path within")
	}
	if strings.Contains(s.String(), secret) {
		t.Errorf("the store's name is %s", s)
	}
}
