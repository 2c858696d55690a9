package remote

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/testing/remotetest"
)

func setKeys(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "FROMENV")
	t.Setenv("AWS_SECRET_ACCESS_KEY", secret)
	t.Setenv("AWS_SESSION_TOKEN", "token-"+secret)
}

func setConfig(t *testing.T, text string) {
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("AWS_CONFIG_FILE", path)
}

// signedBy gives a request's key id and region, or nothing.
func signedBy(r *http.Request) (id, region string) {
	_, scope, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	if parts := strings.Split(scope, "/"); len(parts) > 2 {
		return parts[0], parts[2]
	}
	return "", ""
}

func echoSigner(w http.ResponseWriter, r *http.Request) {
	id, _ := signedBy(r)
	_, _ = fmt.Fprint(w, id)
}

func wantSigner(t *testing.T, location string, options Options, id string) {
	t.Helper()
	object, err := open(t, location, options).Get(t.Context(), "key", whole)
	if err != nil || string(object.Data) != id {
		t.Errorf("%s %+v: signed by %q, %v; want %q", location, options, object.Data, err, id)
	}
}

func TestWhereCredentialsComeFrom(t *testing.T) {
	remotetest.Isolate(t)
	server := serve(t, echoSigner)
	setConfig(t, `
[profile lab]
aws_access_key_id = FROMPROFILE
aws_secret_access_key = s3cr3t
endpoint_url = `+server+`
[profile tool]
credential_process = echo '{"Version": 1, "AccessKeyId": "FROMPROCESS", "SecretAccessKey": "s3cr3t"}'
services = own
[services own]
s3 =
  endpoint_url = `+server+`
[profile broken]
credential_process = echo s3cr3t
`)
	// Checked before any request, so that a fault here cannot send one to Amazon.
	for _, profile := range []string{"lab", "tool"} {
		a, err := loadAccount(t.Context(), Options{Profile: profile, Timeout: DefaultTimeout})
		if err != nil || a.endpoint == nil || a.endpoint.String() != server {
			t.Fatalf("profile %s: endpoint %v, %v", profile, a.endpoint, err)
		}
	}
	wantSigner(t, "s3://bucket", Options{Endpoint: server}, "")
	wantSigner(t, "s3://bucket", Options{Profile: "lab"}, "FROMPROFILE")
	wantSigner(t, "s3://bucket", Options{Profile: "tool"}, "FROMPROCESS")
	for profile, want := range map[string]string{"broken": "credential_process", "unknown": "unknown"} {
		_, err := NewClient(Options{Profile: profile, Endpoint: server}).Open(t.Context(), "s3://bucket")
		wantFailure(t, err, want)
	}

	t.Setenv("AWS_PROFILE", "lab")
	wantSigner(t, "s3://bucket", Options{Endpoint: server}, "FROMPROFILE")
	setKeys(t)
	t.Setenv("AWS_ENDPOINT_URL", server)
	t.Setenv("STORAGE_EMULATOR_HOST", server)
	wantSigner(t, "s3://bucket", Options{}, "FROMENV")
	wantSigner(t, "s3://bucket", Options{Profile: "lab"}, "FROMPROFILE")
	wantSigner(t, "s3://bucket", Options{Anonymous: true}, "")
	wantSigner(t, "gs://bucket", Options{}, "")
	wantSigner(t, server+"/bucket", Options{}, "")
}

func TestMetadataServicesAreOptIn(t *testing.T) {
	for _, variable := range []string{"AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_CONTAINER_CREDENTIALS_FULL_URI"} {
		t.Run(variable, func(t *testing.T) {
			remotetest.Isolate(t)
			var calls atomic.Int32
			mock := serve(t, func(w http.ResponseWriter, r *http.Request) {
				calls.Add(1)
				w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "600")
				if r.Method == http.MethodPut || strings.HasSuffix(r.URL.Path, "security-credentials/") {
					_, _ = fmt.Fprint(w, "name")
					return
				}
				_, _ = fmt.Fprint(w, `{"Code": "Success", "AccessKeyId": "FROMROLE", "SecretAccessKey": "s3cr3t", "Token": "t", "Expiration": "2200-01-01T00:00:00Z"}`)
			})
			t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", mock)
			t.Setenv(variable, mock)
			t.Setenv("AWS_EC2_METADATA_DISABLED", "false")
			t.Setenv("AWS_DEFAULTS_MODE", "auto")
			server := serve(t, echoSigner)
			t.Setenv("AWS_ENDPOINT_URL", server)
			setConfig(t, "[profile role]\nrole_arn = arn:aws:iam::1:role/r\ncredential_source = Ec2InstanceMetadata\n")

			wantSigner(t, "s3://bucket", Options{Endpoint: server}, "")
			_, err := NewClient(Options{Endpoint: server, Profile: "role"}).Open(t.Context(), "s3://bucket")
			wantFailure(t, err, "--instance-role")
			if n := calls.Load(); n != 0 {
				t.Fatalf("%d calls to the metadata service without the flag", n)
			}
			wantSigner(t, "s3://bucket", Options{Endpoint: server, InstanceRole: true}, "FROMROLE")
		})
	}
}

func TestCredentialsDoNotFollowARedirectToAnotherHost(t *testing.T) {
	remotetest.Isolate(t)
	setKeys(t)
	elsewhere := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if seen := fmt.Sprint(r.URL, r.Header); strings.Contains(seen, secret) || strings.Contains(seen, "Authorization") {
			t.Errorf("another host got %s", seen)
		}
		serveContent(w, r)
	})
	home := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch name := filepath.Base(r.URL.Path); {
		case r.Header.Get("Authorization") == "":
			w.WriteHeader(http.StatusUnauthorized)
		case name == "away":
			http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
		case name == "near":
			http.Redirect(w, r, "/here", http.StatusMovedPermanently)
		case name == "loop":
			http.Redirect(w, r, "/loop?"+secret, http.StatusFound)
		case name == "file":
			http.Redirect(w, r, "file:///"+secret, http.StatusFound)
		default:
			serveContent(w, r)
		}
	})
	for _, location := range []string{"s3://bucket", strings.Replace(home, "://", "://me:"+secret+"@", 1) + "?sig=" + secret} {
		s := open(t, location, Options{Endpoint: home})
		wantBytes(t, s, "away", store.Part(5, 10), content)
		wantBytes(t, s, "near", store.Part(5, 10), content)
		wantFailure(t, getError(t, s, "loop", whole), "redirected more than")
		wantFailure(t, getError(t, s, "file", whole), "invalid")
	}
}

func TestTheBucketsRegionIsLearntOnce(t *testing.T) {
	remotetest.Isolate(t)
	setKeys(t)
	for name, answer := range map[string]func(http.ResponseWriter){
		"header": func(w http.ResponseWriter) {
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-2")
			refuse(w, http.StatusMovedPermanently, "PermanentRedirect")
		},
		"body": func(w http.ResponseWriter) {
			http.Error(w, "<Error><Code>AuthorizationHeaderMalformed</Code><Region>eu-west-2</Region></Error>", http.StatusBadRequest)
		},
	} {
		var traffic store.Traffic
		s := open(t, "s3://bucket", Options{Traffic: &traffic, Endpoint: serve(t, func(w http.ResponseWriter, r *http.Request) {
			if _, region := signedBy(r); region != "eu-west-2" {
				answer(w)
				return
			}
			serveContent(w, r)
		})})
		wantBytes(t, s, "a", whole, content)
		wantBytes(t, s, "b", whole, content)
		if n := traffic.Reads.Load(); n != 3 {
			t.Errorf("region in the %s: %d requests, want 3", name, n)
		}
	}
	if (&bucket{}).moveTo("example.org/", "us-east-1") {
		t.Error("a region may not change the host's domain")
	}
}
