def with_tables(page: str) -> str:
    return page
