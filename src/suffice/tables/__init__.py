"""Users' frames and files, as one typed `Table`."""
