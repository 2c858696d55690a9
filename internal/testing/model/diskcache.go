package model

import (
	"math/rand/v2"
	"os"
	"path/filepath"
)

// DamageCache truncates, garbles or deletes one random entry of a disk cache, none of which may fail a read.
// It reports whether it found one. The entry may go meanwhile, which is no error.
func DamageCache(folder string, random *rand.Rand) bool {
	entries, _ := filepath.Glob(filepath.Join(folder, "*", "??", "*"))
	if len(entries) == 0 {
		return false
	}
	path := entries[random.IntN(len(entries))]
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return false
	}
	switch at := random.Int64N(info.Size() + 1); random.IntN(3) {
	case 0:
		err = file.Truncate(at)
	case 1:
		_, err = file.WriteAt([]byte("garbage"), at)
	default:
		err = os.Remove(path)
	}
	return err == nil
}
