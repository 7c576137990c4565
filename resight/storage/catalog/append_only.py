"""Triggers that let a table's rows be added, and never changed or removed."""

from sqlalchemy import Connection, Table


def enforce(table: Table, connection: Connection, **_event: object) -> None:
    name, refusal = table.name, f"'{table.name} is append-only'"
    if connection.dialect.name == "sqlite":
        for change in ("update", "delete"):
            connection.exec_driver_sql(
                f"CREATE TRIGGER {name}_no_{change} BEFORE {change} ON {name} "
                f"BEGIN SELECT RAISE(ABORT, {refusal}); END"
            )
        return
    connection.exec_driver_sql(
        f"CREATE FUNCTION {name}_refuse() RETURNS trigger LANGUAGE plpgsql "
        f"AS $$ BEGIN RAISE EXCEPTION {refusal}; END $$"
    )
    connection.exec_driver_sql(
        f"CREATE TRIGGER {name}_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON {name} "
        f"EXECUTE FUNCTION {name}_refuse()"
    )
