# The package is the repository's root. `src` is listed so that drivers placed there build too.
build:
  base-paths: ["..", "src"]
test:
  base-paths: ["..", "src"]
list:
  base-paths: ["..", "src"]
