// Package remotetest gives tests a real S3 server, and a proxy that misbehaves, both on loopback.
package remotetest

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/xml"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/smithy-go/encoding/httpbinding"

	"github.com/halofs/halofs/internal/testing/child"
	"github.com/halofs/halofs/internal/testing/testenv"
)

// The server's users and buckets.
const (
	KeyID  = "AKIAHALOFSTESTREADER" // may read and list every bucket
	Secret = "reader/secret+0123456789"

	Private  = "private"
	Public   = "public"   // anyone may read and list it
	Unlisted = "unlisted" // anyone may read it, but not list it
)

const users = `{"identities": [
 {"name": "admin", "credentials": [{"accessKey": "admin", "secretKey": "admin-secret"}], "actions": ["Admin", "Read", "List", "Write"]},
 {"name": "reader", "credentials": [{"accessKey": "` + KeyID + `", "secretKey": "` + Secret + `"}], "actions": ["Read", "List"]},
 {"name": "anonymous", "actions": ["Read:public", "List:public", "Read:unlisted"]}]}`

const startTimeout = 2 * time.Minute

// Isolate hides the user's own AWS settings from the test and from the
// processes that it starts, and switches the instance-metadata client off.
func Isolate(t testing.TB) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "") // So that it comes back afterwards.
			_ = os.Unsetenv(name)
		}
	}
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
}

// S3 is a running SeaweedFS.
type S3 struct{ Endpoint string }

// StartS3 starts a server with three empty buckets, and stops it when the test ends.
func StartS3(t testing.TB) *S3 {
	t.Helper()
	weed := testenv.Tool(t, "weed")
	folder := t.TempDir()
	testenv.Check(t, os.WriteFile(filepath.Join(folder, "users.json"), []byte(users), 0o600))
	args := []string{
		"-logtostderr", "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=.", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=64", "-volume.max=64", "-volume.minFreeSpace=0", "-filer.localSocket=filer.sock",
		"-s3", "-s3.ip.bind=127.0.0.1", "-s3.config=users.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock",
	}
	ports := freePorts(t, 8)
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, fmt.Sprintf("-%s.port=%d", part, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", part, ports[2*i+1]))
	}
	cmd := exec.Command(weed, args...)
	cmd.Dir = folder
	cmd.Env = []string{"HOME=" + folder, "TMPDIR=" + folder, "WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	server, err := child.Start(cmd)
	testenv.Check(t, err)
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = server.Wait(startTimeout)
		for _, port := range ports { // It has no flag that moves these.
			sockets, _ := filepath.Glob(fmt.Sprintf("/tmp/seaweedfs-*-%d.sock", port))
			for _, socket := range sockets {
				_ = os.Remove(socket)
			}
		}
	})

	s := &S3{Endpoint: fmt.Sprintf("http://127.0.0.1:%d", ports[0])}
	ctx, cancel := context.WithTimeout(t.Context(), startTimeout)
	defer cancel()
	for _, bucket := range []string{Private, Public, Unlisted} {
		made := func() bool { return s.send(ctx, http.MethodPut, bucket, nil) == nil }
		testenv.Check(t, server.Await(ctx, 100*time.Millisecond, made))
	}
	return s
}

func freePorts(t testing.TB, n int) []int {
	var ports []int
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		testenv.Check(t, err)
		defer func() { _ = listener.Close() }()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

// Put writes an object, whose name starts with its bucket.
func (s *S3) Put(t testing.TB, name string, content []byte) {
	t.Helper()
	testenv.Check(t, s.send(t.Context(), http.MethodPut, name, content))
}

// BeginUpload sends an object as the one part of a multipart upload, and returns a function that completes it.
func (s *S3) BeginUpload(t testing.TB, name string, content []byte) (complete func()) {
	t.Helper()
	var upload struct{ UploadId string }
	testenv.Check(t, xml.Unmarshal(testenv.Must(s.ask(t.Context(), http.MethodPost, name, "?uploads=", nil)), &upload))
	query := "?uploadId=" + url.QueryEscape(upload.UploadId)
	testenv.Must(s.ask(t.Context(), http.MethodPut, name, query+"&partNumber=1", content))
	parts := fmt.Appendf(nil, `<CompleteMultipartUpload><Part><PartNumber>1</PartNumber><ETag>"%x"</ETag></Part></CompleteMultipartUpload>`, md5.Sum(content))
	return func() { testenv.Must(s.ask(t.Context(), http.MethodPost, name, query, parts)) }
}

// Delete removes an object.
func (s *S3) Delete(t testing.TB, name string) {
	t.Helper()
	testenv.Check(t, s.send(t.Context(), http.MethodDelete, name, nil))
}

// Upload copies the files below a folder to a prefix that starts with a bucket.
func (s *S3) Upload(t testing.TB, folder, prefix string) {
	t.Helper()
	files := os.DirFS(folder)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		return s.send(t.Context(), http.MethodPut, prefix+"/"+name, content)
	})
	testenv.Check(t, err)
}

const unsignedPayload = "UNSIGNED-PAYLOAD"

var signer = v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })

// Presign returns a URL whose query lets anyone read one object.
func (s *S3) Presign(t testing.TB, name string) string {
	t.Helper()
	target, err := url.Parse(s.url(name) + "?X-Amz-Expires=3600")
	testenv.Check(t, err)
	reader := aws.Credentials{AccessKeyID: KeyID, SecretAccessKey: Secret}
	request := &http.Request{Method: http.MethodGet, URL: target, Header: http.Header{}}
	signed, _, err := signer.PresignHTTP(t.Context(), reader, request, unsignedPayload, "s3", "us-east-1", time.Now())
	testenv.Check(t, err)
	return signed
}

func (s *S3) url(name string) string { return s.Endpoint + "/" + httpbinding.EscapePath(name, false) }

func (s *S3) send(ctx context.Context, method, name string, content []byte) error {
	_, err := s.ask(ctx, method, name, "", content)
	return err
}

func (s *S3) ask(ctx context.Context, method, name, query string, content []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, s.url(name)+query, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header.Set("X-Amz-Content-Sha256", unsignedPayload)
	admin := aws.Credentials{AccessKeyID: "admin", SecretAccessKey: "admin-secret"}
	if err := signer.SignHTTP(ctx, admin, request, unsignedPayload, "s3", "us-east-1", time.Now()); err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if response.StatusCode >= 300 {
		err = fmt.Errorf("%s %s: %s\n%s", method, name, response.Status, text)
	}
	return text, err
}

// Use points the test, and the programs that it starts, at this server and no other.
func (s *S3) Use(t *testing.T) {
	Isolate(t)
	t.Setenv("AWS_ENDPOINT_URL", s.Endpoint)
	t.Setenv("AWS_ACCESS_KEY_ID", KeyID)
	t.Setenv("AWS_SECRET_ACCESS_KEY", Secret)
}
