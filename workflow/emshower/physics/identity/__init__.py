"""What started a shower: an electron, a photon, a hadron or a muon."""
