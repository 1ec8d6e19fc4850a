"""The guided repair of a moved camera: the ways on offer, and the one that is under way."""
