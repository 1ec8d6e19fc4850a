"""The method: data formats, anchors, encoders, training, stitching and inference."""
