"""Plate-to-plate alignment from stiff tracks, coarse to fine: a vote, affine maps, then local distortions."""
