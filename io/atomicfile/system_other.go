//go:build !linux

package atomicfile

import "os"

func startWriteback(*os.File, int64, int64) {}

func onNFS(*os.File) bool { return false }

func dropCache(*os.File) error { return nil }
