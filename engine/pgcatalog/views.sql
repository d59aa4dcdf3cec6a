-- The system relations that have rows, over the base tables of facts.go. Each lists only the columns that it has something
-- to say in; relations.txt has the rest.

CREATE VIEW pg_namespace AS SELECT oid, name AS nspname, owner AS nspowner, acl AS nspacl FROM schemas;

CREATE VIEW pg_class AS
SELECT oid, name AS relname, namespace AS relnamespace, owner AS relowner, kind AS relkind, columns AS relnatts, checks AS relchecks,
       CASE kind WHEN 'r' THEN 2 ELSE 0 END AS relam, CASE WHEN temporary THEN 't' ELSE 'p' END AS relpersistence,
       -1 AS reltuples, kind = 'v' AS relhasrules, true AS relispopulated, CASE kind WHEN 'r' THEN 'd' ELSE 'n' END AS relreplident,
       acl AS relacl
FROM relations;

CREATE VIEW pg_attribute AS
SELECT c.relation AS attrelid, c.name AS attname, c.type AS atttypid, -1 AS attstattarget, t.size AS attlen, c.number AS attnum,
       CASE t.category WHEN 'A' THEN 1 ELSE 0 END AS attndims, -1 AS attcacheoff, c.modifier AS atttypmod,
       t.size BETWEEN 1 AND 8 AS attbyval, 'i' AS attalign, CASE WHEN t.size > 0 THEN 'p' ELSE 'x' END AS attstorage,
       '' AS attcompression, c.not_null AS attnotnull, c.initial IS NOT NULL AS atthasdef, '' AS attidentity, '' AS attgenerated,
       true AS attislocal, CASE t.category WHEN 'S' THEN 100 ELSE 0 END AS attcollation, c.acl AS attacl
FROM columns c JOIN types t ON t.oid = c.type;

CREATE VIEW pg_attrdef AS
SELECT relation + number AS oid, relation AS adrelid, number AS adnum, initial AS adbin FROM notes WHERE initial IS NOT NULL;

-- A foreign key is left out: it is only a note, and names no table that could be joined to.
CREATE VIEW pg_constraint AS
SELECT c.oid, c.name AS conname, r.namespace AS connamespace, lower(substr(c.kind, 1, 1)) AS contype, c.enforced AS convalidated,
       c.relation AS conrelid, ' ' AS confupdtype, ' ' AS confdeltype, ' ' AS confmatchtype, true AS conislocal, c.columns AS conkey,
       CASE c.kind WHEN 'CHECK' THEN substr(c.definition, 7) END AS conbin
FROM constraints c JOIN relations r ON r.oid = c.relation WHERE c.kind <> 'FOREIGN KEY';

CREATE VIEW pg_description AS
SELECT oid AS objoid, 1259 AS classoid, 0 AS objsubid, comment AS description FROM relations WHERE comment IS NOT NULL
UNION ALL SELECT relation, 1259, number, comment FROM notes WHERE comment IS NOT NULL
UNION ALL SELECT oid, 2615, 0, comment FROM schemas WHERE comment IS NOT NULL;

-- Drivers tell arrays from other types by the names of the functions that read them.
CREATE VIEW pg_type AS
SELECT oid, name AS typname, 11 AS typnamespace, 10 AS typowner, size AS typlen, size BETWEEN 1 AND 8 AS typbyval, kind AS typtype,
       category AS typcategory, true AS typisdefined, ',' AS typdelim, element AS typelem, array_oid AS typarray,
       CASE category WHEN 'A' THEN 750 ELSE 4 * oid + 1000000 END AS typinput,
       CASE category WHEN 'A' THEN 2400 ELSE 4 * oid + 1000001 END AS typreceive,
       'i' AS typalign, CASE WHEN size > 0 THEN 'p' ELSE 'x' END AS typstorage, -1 AS typtypmod,
       CASE category WHEN 'S' THEN 100 ELSE 0 END AS typcollation
FROM types;

CREATE VIEW pg_proc AS
SELECT oid, proname, 11 AS pronamespace, 10 AS proowner, 12 AS prolang, 'f' AS prokind, true AS proisstrict, 'i' AS provolatile,
       's' AS proparallel, 1 AS pronargs, prorettype, ARRAY[2281] AS proargtypes, proname AS prosrc
FROM (SELECT 4 * oid + 1000000, prefix || 'in', oid FROM types WHERE category <> 'A'
      UNION ALL SELECT 4 * oid + 1000001, prefix || 'recv', oid FROM types WHERE category <> 'A'
      UNION ALL VALUES (750, 'array_in', 2277), (2400, 'array_recv', 2277)) p(oid, proname, prorettype);

CREATE VIEW pg_database AS
SELECT 5 AS oid, 'skep' AS datname, 10 AS datdba, 6 AS encoding, 'c' AS datlocprovider, true AS datallowconn, -1 AS datconnlimit,
       1663 AS dattablespace, 'C' AS datcollate, 'C' AS datctype;

CREATE VIEW pg_tablespace AS SELECT 1663 AS oid, 'pg_default' AS spcname, 10 AS spcowner;

CREATE VIEW pg_am AS SELECT 2 AS oid, 'heap' AS amname, 't' AS amtype;

CREATE VIEW pg_language AS SELECT 12 AS oid, 'internal' AS lanname, 10 AS lanowner;

CREATE VIEW pg_collation AS
SELECT oid, collname, 11 AS collnamespace, 10 AS collowner, collprovider, true AS collisdeterministic, -1 AS collencoding
FROM (VALUES (100, 'default', 'd'), (950, 'C', 'c'), (951, 'POSIX', 'c')) c(oid, collname, collprovider);

CREATE VIEW pg_roles AS
SELECT oid, name AS rolname, admin AS rolsuper, true AS rolinherit, login AS rolcanlogin, -1 AS rolconnlimit, '********' AS rolpassword
FROM roles;

CREATE VIEW pg_get_keywords AS SELECT word, 'R' AS catcode, 'reserved' AS catdesc, 'requires AS' AS baredesc FROM keywords;

CREATE VIEW pg_user AS SELECT name AS usename, oid AS usesysid, admin AS usesuper, '********' AS passwd FROM roles WHERE login;

CREATE VIEW pg_auth_members AS SELECT role AS roleid, member, 10 AS grantor FROM members WHERE direct;

CREATE VIEW pg_settings AS
SELECT name, setting, summary AS short_desc, 'user' AS context, 'string' AS vartype, 'session' AS source, setting AS reset_val FROM settings;

CREATE VIEW pg_stat_activity AS
SELECT 5 AS datid, 'skep' AS datname, pid, NULL AS leader_pid, role AS usename, application AS application_name,
       connected AS backend_start, started AS query_start, started AS state_change, state, query, 'client backend' AS backend_type
FROM activity;

CREATE VIEW pg_stat_all_tables AS
SELECT r.oid AS relid, r.schema AS schemaname, r.name AS relname, greatest(s.row_count, 0) AS n_live_tup
FROM relations r JOIN sizes s ON s.relation = r.oid WHERE r.kind = 'r';

CREATE VIEW pg_stat_user_tables AS SELECT relid, schemaname, relname, n_live_tup FROM pg_catalog.pg_stat_all_tables;

CREATE VIEW pg_statio_all_tables AS SELECT oid AS relid, schema AS schemaname, name AS relname FROM relations WHERE kind = 'r';

CREATE VIEW pg_statio_user_tables AS
SELECT oid AS relid, schema AS schemaname, name AS relname FROM relations WHERE kind = 'r' AND schema <> 'pg_catalog';

CREATE VIEW pg_tables AS SELECT schema AS schemaname, name AS tablename, owner_name AS tableowner FROM relations WHERE kind = 'r';

CREATE VIEW pg_views AS SELECT schema AS schemaname, name AS viewname, owner_name AS viewowner, definition FROM relations WHERE kind = 'v';

CREATE VIEW information_schema.schemata AS
SELECT 'skep' AS catalog_name, s.name AS schema_name, r.name AS schema_owner FROM schemas s LEFT JOIN roles r ON r.oid = s.owner;

CREATE VIEW information_schema.tables AS
SELECT 'skep' AS table_catalog, schema AS table_schema, name AS table_name,
       CASE WHEN kind = 'v' THEN 'VIEW' WHEN temporary THEN 'LOCAL TEMPORARY' ELSE 'BASE TABLE' END AS table_type,
       CASE kind WHEN 'r' THEN 'YES' ELSE 'NO' END AS is_insertable_into, 'NO' AS is_typed
FROM relations;

CREATE VIEW information_schema.views AS
SELECT 'skep' AS table_catalog, schema AS table_schema, name AS table_name, definition AS view_definition, 'NONE' AS check_option,
       'NO' AS is_updatable, 'NO' AS is_insertable_into
FROM relations WHERE kind = 'v';

CREATE VIEW information_schema.columns AS
SELECT 'skep' AS table_catalog, r.schema AS table_schema, r.name AS table_name, c.name AS column_name, c.number AS ordinal_position,
       c.initial AS column_default, CASE WHEN c.not_null THEN 'NO' ELSE 'YES' END AS is_nullable,
       CASE t.category WHEN 'A' THEN 'ARRAY' ELSE t.spelling END AS data_type,
       _pg_char_max_length(c.type, c.modifier) AS character_maximum_length,
       CASE WHEN t.category = 'S' THEN coalesce(4 * _pg_char_max_length(c.type, c.modifier), 1073741824) END AS character_octet_length,
       _pg_numeric_precision(c.type, c.modifier) AS numeric_precision,
       CASE WHEN c.type = 1700 THEN 10 WHEN t.category = 'N' THEN 2 END AS numeric_precision_radix,
       _pg_numeric_scale(c.type, c.modifier) AS numeric_scale, _pg_datetime_precision(c.type, c.modifier) AS datetime_precision,
       'skep' AS udt_catalog, 'pg_catalog' AS udt_schema, t.name AS udt_name, c.number AS dtd_identifier, 'NO' AS is_self_referencing,
       'NO' AS is_identity, 'NO' AS identity_cycle, 'NEVER' AS is_generated, CASE r.kind WHEN 'r' THEN 'YES' ELSE 'NO' END AS is_updatable
FROM columns c JOIN relations r ON r.oid = c.relation JOIN types t ON t.oid = c.type;

CREATE VIEW information_schema.table_constraints AS
SELECT 'skep' AS constraint_catalog, r.schema AS constraint_schema, c.name AS constraint_name, 'skep' AS table_catalog,
       r.schema AS table_schema, r.name AS table_name, c.kind AS constraint_type, 'NO' AS is_deferrable, 'NO' AS initially_deferred,
       CASE WHEN c.enforced THEN 'YES' ELSE 'NO' END AS enforced
FROM constraints c JOIN relations r ON r.oid = c.relation;

CREATE VIEW information_schema.key_column_usage AS
SELECT 'skep' AS constraint_catalog, r.schema AS constraint_schema, k.name AS constraint_name, 'skep' AS table_catalog,
       r.schema AS table_schema, r.name AS table_name, c.name AS column_name, array_position(k.columns, c.number::int2) AS ordinal_position
FROM constraints k JOIN relations r ON r.oid = k.relation JOIN columns c ON c.relation = k.relation
WHERE k.kind <> 'CHECK' AND array_position(k.columns, c.number::int2) > 0;

CREATE VIEW information_schema.table_privileges AS
SELECT r.owner_name AS grantor, CASE g.grantee WHEN 'public' THEN 'PUBLIC' ELSE g.grantee END AS grantee, 'skep' AS table_catalog,
       r.schema AS table_schema, r.name AS table_name, g.privilege AS privilege_type,
       CASE g.grantee WHEN r.owner_name THEN 'YES' ELSE 'NO' END AS is_grantable
FROM grants g JOIN relations r ON r.oid = g.relation;

CREATE VIEW information_schema.role_table_grants AS
SELECT grantor, grantee, table_catalog, table_schema, table_name, privilege_type, is_grantable
FROM information_schema.table_privileges WHERE grantee <> 'PUBLIC';

CREATE VIEW information_schema.column_privileges AS
SELECT r.owner_name AS grantor, CASE g.grantee WHEN 'public' THEN 'PUBLIC' ELSE g.grantee END AS grantee, 'skep' AS table_catalog,
       r.schema AS table_schema, r.name AS table_name, g.name AS column_name, g.privilege AS privilege_type,
       CASE g.grantee WHEN r.owner_name THEN 'YES' ELSE 'NO' END AS is_grantable
FROM (SELECT relation, name, grantee, 'SELECT' AS privilege FROM column_grants
      UNION SELECT relation, name, grantee, privilege FROM grants JOIN columns USING (relation) WHERE privilege <> 'DELETE') g
JOIN relations r ON r.oid = g.relation;
