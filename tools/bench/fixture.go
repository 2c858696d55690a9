package main

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// path is where a fixture is kept.
func (b *bench) path(f fixture) string { return filepath.Join(b.cache, f.name) }

// prepare makes a fixture unless it is there, and reads it so that no side pays for the disk.
func (b *bench) prepare(ctx context.Context, f fixture) error {
	lock, err := os.Create(b.path(f) + ".lock")
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	if _, err := os.Stat(b.path(f)); err != nil {
		if err := b.generate(ctx, f); err != nil {
			return err
		}
	}
	return warm(b.path(f))
}

// generate runs the script in the cache folder, where it finds earlier fixtures by name.
func (b *bench) generate(ctx context.Context, f fixture) error {
	fmt.Fprintf(os.Stderr, "making %s\n", b.path(f))
	partial := filepath.Join(b.cache, "partial-"+f.name)
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	line := b.script(peersPython, f.script, append([]string{partial}, f.args...)...)
	cmd := exec.CommandContext(ctx, line[0], line[1:]...)
	cmd.Dir = b.cache
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w (set %s to an interpreter that has the peers)\n%s", err, peersPython, out)
	}
	syscall.Sync() // Or the kernel would write the data back during the first rounds.
	return os.Rename(partial, b.path(f))
}

func warm(root string) error {
	seen := map[uint64]bool{} // inodes, as long series repeat their chunks through hard links
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		inode := info.Sys().(*syscall.Stat_t).Ino
		if seen[inode] {
			return nil
		}
		seen[inode] = true
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		_, err = io.Copy(io.Discard, file)
		return err
	})
}
