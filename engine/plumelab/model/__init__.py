"""Values with units: cubes, bands, signatures, plumes, maps, settings and findings."""
