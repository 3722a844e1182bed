//go:build !linux

package store

func cacheByPage(string, int64, int64) {}

func claimBlocks(string, int64, int) {}
