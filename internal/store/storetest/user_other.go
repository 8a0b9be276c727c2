//go:build !linux

package storetest

import "syscall"

func attributes() *syscall.SysProcAttr { return nil }

func handOver(...string) error { return nil }
