"""Writes, reads and copies files in Python's usual ways."""

import os
import pickle
import shutil
import sqlite3


def save() -> None:
    with open("data/text", "w", encoding="utf-8") as text:
        for number in range(30000):
            print(number, file=text)
    with open("data/pickled", "wb") as binary:
        pickle.dump(list(range(50000)), binary)
    sqlite3.connect("data/base").execute("create table t(x)")


save()
with open("data/text", encoding="utf-8") as lines:
    assert len(lines.readlines()) == 30000
shutil.copyfile("data/pickled", "data/copy")
os.write(os.open("data/raw", os.O_WRONLY | os.O_CREAT), b"abc")
