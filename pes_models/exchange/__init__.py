"""Imports and exports other tools' datasets. Each format is a folder with a reader and a writer.

To add an importer, describe it with an `importer.Importer`, and list that in `IMPORTERS` in
`perception_stitching.operations.import_dataset`. A format that stores named arrays only has to fill
a `recording.Recording`, which `conversion.convert` turns into episodes: `lerobot.reader` does so.
"""
