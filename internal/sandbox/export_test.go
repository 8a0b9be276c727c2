//go:build linux && (amd64 || arm64)

package sandbox

// UseLandlockVersion makes a sandbox that runs under Landlock use only what an older kernel has.
func (s *Sandbox) UseLandlockVersion(version int) {
	l := s.backend.(*local)
	l.confinement = landlockOfVersion(l.host, min(version, l.confinement.(*landlock).version))
}

// OnlyUnconfined leaves a sandbox what it would have on a machine where nothing confines.
func (s *Sandbox) OnlyUnconfined() { s.candidates = s.candidates[2:] }
