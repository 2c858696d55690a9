package slurm

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
)

// Arguments may hold tokens and signed URLs. Slurm shows a job's command line to every user, and its accounting
// may keep the script and the environment for years. So the script holds them under a one-time pad: the key,
// a file that only its owner can read and that goes when the sweep ends. Neither says anything without the other.

func seal(keyFolder string, args, environment []string) (sealed, keyPath string, err error) {
	text := []byte(url.Values{"arg": args, "env": environment}.Encode())
	key := make([]byte, len(text))
	_, _ = rand.Read(key) // It never fails.
	file, err := os.CreateTemp(keyFolder, "job-*.key")
	if err != nil {
		return "", "", err
	}
	_, err = file.Write(key)
	subtle.XORBytes(text, text, key)
	return base64.StdEncoding.EncodeToString(text), file.Name(), errors.Join(err, file.Sync(), file.Close())
}

// Unseal returns a job's Args to one of its tasks, from the task's standard input.
// It also sets the variables that lead to the source as they were where the job was submitted.
func Unseal(keyPath string, input io.Reader) ([]string, error) {
	key, err := os.ReadFile(keyPath)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(base64.NewDecoder(base64.StdEncoding, input))
	if err != nil || len(text) != len(key) {
		return nil, fmt.Errorf("%s is not the key of this job", keyPath)
	}
	subtle.XORBytes(text, text, key)
	carried, err := url.ParseQuery(string(text))
	for _, entry := range carried["env"] {
		name, value, _ := strings.Cut(entry, "=")
		err = errors.Join(err, os.Setenv(name, value))
	}
	return carried["arg"], err
}
