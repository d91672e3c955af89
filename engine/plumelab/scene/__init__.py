"""Values with units: cubes, bands, signatures, plumes and per-chemical maps."""
