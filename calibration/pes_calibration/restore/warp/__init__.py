"""The repair without depth: a homography that brings the work area back after a knock."""
