package store

import "fmt"

const tryAnother = "choose another with --store PATH, or score without one with --store none"

// explain names the store in an error, and says what to try. It passes nil through.
func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	if advice := s.db.advise(err); advice != "" {
		return fmt.Errorf("store %s: %s (%w)", s, advice, err)
	}
	return fmt.Errorf("store %s: %w", s, err)
}

// refuseNewer fails if a store's version is later than the latest that is known.
func refuseNewer(version, latest int) error {
	if version > latest {
		return fmt.Errorf("a newer assay wrote it in format %d, and this one reads up to %d; upgrade assay, %s", version, latest, tryAnother)
	}
	return nil
}
