"""What a careless program can leave in a folder."""

import os
import stat


def make_socket(path):
    os.mknod(path, stat.S_IFSOCK | 0o600)


def make_deep_tree(folder):
    """Deeper than a path can name, and than Python can recurse."""
    here = os.open(folder, os.O_RDONLY)
    for _ in range(1100):
        os.mkdir("deep", dir_fd=here)
        above, here = here, os.open("deep", os.O_RDONLY, dir_fd=here)
        os.close(above)
    os.close(os.open("bottom", os.O_CREAT, dir_fd=here))
    os.close(here)
