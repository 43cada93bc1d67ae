"""Shaded cubes, spheres and cylinders on a grey floor, at any resolution."""
