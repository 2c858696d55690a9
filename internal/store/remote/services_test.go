package remote

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/testing/remotetest"
	"github.com/halofs/halofs/internal/testing/testenv"
)

// replace writes a file in one step, as a reader may come at any time.
func replace(t *testing.T, path, text string) {
	testenv.Check(t, errors.Join(os.WriteFile(path+".new", []byte(text), 0o600), os.Rename(path+".new", path)))
}

func TestCredentialsAreRenewedBeforeTheyExpire(t *testing.T) {
	remotetest.Isolate(t)
	file := filepath.Join(t.TempDir(), "credentials.json")
	issue := func(id string, expires time.Time) {
		replace(t, file, fmt.Sprintf(`{"Version": 1, "AccessKeyId": %q, "SecretAccessKey": "s3cr3t", "Expiration": %q}`, id, expires.Format(time.RFC3339)))
	}
	expires := time.Now().Add(time.Hour)
	issue("FIRST", expires)
	setConfig(t, "[default]\ncredential_process = cat "+file+"\n")
	client := NewClient(Options{Endpoint: serve(t, echoSigner)})
	signer := func() string { return string(testenv.Must(client.Get(t.Context(), "s3://bucket/key", whole)).Data) }
	signer()
	keys := client.account.keys
	becomeDue := func() {
		due := *keys.current.Load()
		if left := due.Expires.Sub(due.renewAt); left < 25*time.Minute || left > 35*time.Minute {
			t.Errorf("credentials for an hour are renewed with %v left", left)
		}
		due.renewAt = time.Now()
		keys.current.Store(&due)
	}

	replace(t, file, "the program fails")
	becomeDue()
	if got := signer(); got != "FIRST" {
		t.Errorf("while no renewal is to be had: signed by %s", got)
	}
	<-keys.renewals.DoChan("", keys.renew)
	issue("SECOND", expires.Add(time.Hour))
	becomeDue()
	testenv.Eventually(t, "the new credentials sign", func() bool { return signer() == "SECOND" })
}

func TestAnExpiredTokenIsReplacedFromTheProfile(t *testing.T) {
	remotetest.Isolate(t)
	setConfig(t, "")
	issue := func(id string) {
		replace(t, os.Getenv("AWS_CONFIG_FILE"), "[default]\naws_access_key_id = "+id+"\naws_secret_access_key = s3cr3t\naws_session_token = s3cr3t\n")
	}
	var valid atomic.Value
	var refusals atomic.Int32
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if id, _ := signedBy(r); id == valid.Load() {
			serveContent(w, r)
			return
		}
		if refusals.Add(1) == 2 { // The program that renews the profile is late.
			issue("SECOND")
		}
		refuse(w, http.StatusBadRequest, "ExpiredToken")
	})
	issue("FIRST")
	valid.Store("FIRST")
	s := open(t, "s3://bucket", Options{Endpoint: server})
	wantBytes(t, s, "key", whole, content)
	valid.Store("SECOND")
	wantBytes(t, s, "key", whole, content)

	setKeys(t)
	valid.Store("FROMENV")
	fromEnvironment := open(t, "s3://bucket", Options{Endpoint: server})
	wantBytes(t, fromEnvironment, "key", whole, content)
	valid.Store("")
	for name, s := range map[string]store.Store{"the environment's": fromEnvironment, "never accepted": open(t, "s3://bucket", Options{Endpoint: server, Profile: "default"})} {
		before := refusals.Load()
		if wantFailure(t, getError(t, s, "key", whole), "ExpiredToken", "current"); refusals.Load() != before+1 {
			t.Errorf("%s credentials are tried again", name)
		}
	}
}

func TestRequesterPays(t *testing.T) {
	remotetest.Isolate(t)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Request-Payer") != "requester" || !strings.Contains(r.Header.Get("Authorization"), "x-amz-request-payer") {
			refuse(w, http.StatusForbidden, "AccessDenied")
		} else if r.URL.Query().Has("list-type") {
			fmt.Fprint(w, listing("<Contents><Key>a.nc</Key></Contents>"))
		} else {
			serveContent(w, r)
		}
	})
	wantFailure(t, getError(t, open(t, "s3://bucket", Options{Endpoint: server}), "key", whole), "AWS_ACCESS_KEY_ID", "--requester-pays")
	_, err := NewClient(Options{Endpoint: server, RequesterPays: true}).Open(t.Context(), "s3://bucket")
	wantFailure(t, err, "--requester-pays needs the credentials")
	setKeys(t)
	wantFailure(t, getError(t, open(t, "s3://bucket", Options{Endpoint: server}), "key", whole), "--requester-pays")
	_, err = NewClient(Options{Endpoint: server}).Glob(t.Context(), "s3://bucket/*.nc")
	wantFailure(t, err, "--requester-pays")

	paying := Options{Endpoint: server, RequesterPays: true}
	wantBytes(t, open(t, "s3://bucket", paying), "key", whole, content)
	if matches, err := NewClient(paying).Glob(t.Context(), "s3://bucket/*.nc"); len(matches) != 1 {
		t.Errorf("got %v, %v", matches, err)
	}
}

func TestTheCABundleIsForS3Alone(t *testing.T) {
	remotetest.Isolate(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(serveContent))
	server.Config.ErrorLog, server.EnableHTTP2 = log.New(io.Discard, "", 0), true
	server.StartTLS()
	defer server.Close()
	options, bundle := Options{Endpoint: server.URL}, filepath.Join(t.TempDir(), "ca.pem")
	replace(t, bundle, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	wantFailure(t, getError(t, open(t, "s3://bucket", options), "key", whole), "certificate")
	setConfig(t, "[default]\nca_bundle = "+bundle+"\n")
	wantBytes(t, open(t, "s3://bucket", options), "key", whole, content)
	setConfig(t, "")
	t.Setenv("AWS_CA_BUNDLE", bundle)
	wantBytes(t, open(t, "s3://bucket", options), "key", whole, content)
	wantFailure(t, getError(t, open(t, server.URL, options), "key", whole), "certificate")
	t.Setenv("AWS_CA_BUNDLE", bundle+".absent")
	_, err := NewClient(options).Open(t.Context(), "s3://bucket")
	wantFailure(t, err, "ca.pem.absent")
}

func TestAnonymousAzureGivesATailInPart(t *testing.T) {
	var traffic store.Traffic
	s := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		var first, last int
		if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last); err != nil {
			w.Header().Set("Content-Length", fmt.Sprint(len(content)))
			w.Write(content)
			return
		}
		w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", first, last, len(content)))
		w.WriteHeader(http.StatusPartialContent)
		w.Write(content[first : last+1])
	}), Options{Traffic: &traffic})
	if wantBytes(t, s, "key", store.Tail(16), content); traffic.Bytes.Load() != 16 {
		t.Errorf("read %d bytes for 16", traffic.Bytes.Load())
	}
}

func TestAGatewayThatAnswersNoListingCannotBeListed(t *testing.T) {
	remotetest.Isolate(t)
	for code, status := range map[string]int{"": 404, "NoSuchKey": 404, "MethodNotAllowed": 405, "NotImplemented": 501, "NoSuchBucket": 404} {
		s := open(t, "s3://bucket/a", Options{Endpoint: serve(t, func(w http.ResponseWriter, _ *http.Request) { refuse(w, status, code) })})
		if _, err := s.List(t.Context(), ""); errors.Is(err, store.ErrUnlistable) == (code == "NoSuchBucket") {
			t.Errorf("%d %s gives %v", status, code, err)
		}
	}
}

func TestOnlyAPlainDenialMayStandForAnAbsentKey(t *testing.T) {
	s := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch code := r.URL.Path[1:]; code {
		case "key":
			serveContent(w, r)
		case "expired":
			http.Redirect(w, r, "/AccessDenied", http.StatusFound)
		default:
			refuse(w, http.StatusForbidden, code)
		}
	}), Options{})
	wantBytes(t, s, "key", whole, content)
	for key, want := range map[string]bool{"AccessDenied": true, "-": true, "SignatureDoesNotMatch": false, "InvalidAccessKeyId": false, "expired": false} {
		if err := getError(t, s, key, whole); errors.Is(err, store.ErrDenied) != want {
			t.Errorf("%s gives %v", key, err)
		}
	}
}

func TestTheCacheTellsURLsApartButNotTheirSignatures(t *testing.T) {
	remotetest.Isolate(t)
	// Every object has the same size and date, and so the same version.
	handler := func(w http.ResponseWriter, r *http.Request) {
		user, _, _ := r.BasicAuth()
		http.ServeContent(w, r, "", written, strings.NewReader(fmt.Sprintf("%99s", r.Host+r.URL.Path+r.URL.Query().Get("file")+user)))
	}
	one, other, cache := serve(t, handler), serve(t, handler), t.TempDir()
	for _, c := range []struct {
		location, endpoint string
		hit                bool
	}{
		{one + "/a", "", false}, {one + "/a", "", true}, {one + "/b", "", false}, {other + "/a", "", false},
		{one + "/a?file=1", "", false}, {one + "/a?file=2", "", false}, {one + "/a?se=2", "", false},
		{one + "/a?file=1&X-Amz-Date=1&X-Amz-Signature=1", "", true}, {one + "/a?sv=1&se=2&sig=3&file=2", "", true},
		{strings.Replace(one, "://", "://me:pw@", 1) + "/a", "", false},
		{"s3://bucket/a", one, false}, {"s3://bucket/a", one, true}, {"s3://bucket/a", other, false}, {"s3://other/a", one, false},
	} {
		var traffic store.Traffic
		got := testenv.Must(NewClient(Options{Cache: cache, Endpoint: c.endpoint, Traffic: &traffic}).Get(t.Context(), c.location, whole))
		want := testenv.Must(NewClient(Options{Endpoint: c.endpoint}).Get(t.Context(), c.location, whole))
		if string(got.Data) != string(want.Data) || (traffic.Bytes.Load() == 1) != c.hit || traffic.Reads.Load() != 1 {
			t.Errorf("%+v: got %q in %d requests for %d bytes", c, got.Data, traffic.Reads.Load(), traffic.Bytes.Load())
		}
	}
}
