"""The program that `sheets` runs: a workbook on standard input, its cells on standard output.

It imports as little as it can, so that it starts in 10 ms.
"""

import io
import marshal
import resource
import sys
from itertools import batched

BLOCK_CELLS = 20_000


def convert_workbook(data: bytes) -> list[tuple[str, int, int, list[bytes]]]:
    """Each sheet's title, height, width and marshalled blocks of numbered rows."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets: list[tuple[str, int, int, list[bytes]]] = []
    for entry in workbook.sheets_metadata:
        if (entry.visible, entry.typ) != (SheetVisibleEnum.Visible, SheetTypeEnum.WorkSheet):
            sheets.append((entry.name, 0, 0, []))
            continue
        sheet = workbook.get_sheet_by_name(entry.name, load_merged_cells=False)
        rows = (
            (line, [cell if type(cell) is float else str(cell) for cell in cells])
            for line, cells in enumerate(sheet.iter_rows() if sheet.height else (), 1)
            if cells.count("") < len(cells)
        )
        blocks = batched(rows, BLOCK_CELLS // (sheet.width + 1) + 1, strict=False)
        sheets.append((entry.name, sheet.height, sheet.width, list(map(marshal.dumps, blocks))))
    return sheets


if __name__ == "__main__":
    _, library_directory, memory_limit = sys.argv
    sys.path.append(library_directory)
    if sys.platform == "linux":  # Other systems do not enforce this limit.
        resource.setrlimit(resource.RLIMIT_DATA, (int(memory_limit), int(memory_limit)))
    marshal.dump(convert_workbook(sys.stdin.buffer.read()), sys.stdout.buffer)
