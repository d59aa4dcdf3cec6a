-- PostgreSQL's catalog functions, as macros. A parameter of type void takes any argument as it is.

CREATE MACRO version() 'PostgreSQL 15.0 (Skep)';
CREATE MACRO pg_backend_pid() (SELECT id FROM pg_skep.session);
CREATE MACRO pg_is_in_recovery() false;
CREATE MACRO pg_encoding_to_char(code int) CASE code WHEN 6 THEN 'UTF8' ELSE '' END;
CREATE MACRO pg_client_encoding() 'UTF8';
CREATE MACRO _pg_setting(wanted text) (SELECT setting FROM pg_skep.settings WHERE lower(name) = lower(wanted));
CREATE MACRO current_setting(wanted text) _pg_require(_pg_setting(wanted), '42704', 'unrecognized configuration parameter "' || wanted || '"');
CREATE MACRO current_setting(wanted text, may_lack bool) CASE WHEN may_lack THEN _pg_setting(wanted) ELSE current_setting(wanted) END;
CREATE MACRO current_schemas(implicit bool)
  (SELECT array_agg(name ORDER BY position NULLS FIRST) FROM pg_skep.schemas
   WHERE position IS NOT NULL AND NOT temporary OR implicit AND (temporary OR name = 'pg_catalog'));
CREATE MACRO pg_my_temp_schema() coalesce((SELECT oid FROM pg_skep.schemas WHERE temporary), 0);
CREATE MACRO pg_is_other_temp_schema(id oid) false;

-- Names and numbers. The parser turns x::regclass into regclass(x), and a cast of that to text into regclassout(x).

CREATE MACRO to_regclass(wanted text)
  (SELECT oid FROM pg_skep.relations
   WHERE name = (parse_ident(wanted))[cardinality(parse_ident(wanted))]
     AND CASE cardinality(parse_ident(wanted)) WHEN 1 THEN visible ELSE schema = (parse_ident(wanted))[cardinality(parse_ident(wanted)) - 1] END);
CREATE MACRO to_regnamespace(wanted text) (SELECT oid FROM pg_skep.schemas WHERE name = (parse_ident(wanted))[1]);
CREATE MACRO to_regrole(wanted text) (SELECT oid FROM pg_skep.roles WHERE name = (parse_ident(wanted))[1]);
CREATE MACRO to_regproc(wanted text) (SELECT oid FROM pg_catalog.pg_proc WHERE proname = replace(lower(wanted), 'pg_catalog.', ''));
CREATE MACRO to_regtype(wanted text)
  (SELECT min(oid) FROM pg_skep.types
   WHERE regexp_replace(replace(lower(wanted), 'pg_catalog.', ''), '^int$', 'int4') IN (name, spelling, substr(name, 2) || '[]'));

CREATE MACRO _pg_unless_number(given text) CASE WHEN given !~ '^[0-9]+$' THEN given END;
CREATE MACRO _pg_oid(given text, found oid, what text)
  CASE WHEN given ~ '^[0-9]+$' THEN given::bigint
       WHEN given IS NOT NULL THEN _pg_require(found, CASE what WHEN 'relation' THEN '42P01' ELSE '42704' END, what || ' "' || given || '" does not exist') END;
CREATE MACRO regclass(x void) _pg_oid(x::text, to_regclass(_pg_unless_number(x::text)), 'relation');
CREATE MACRO regnamespace(x void) _pg_oid(x::text, to_regnamespace(_pg_unless_number(x::text)), 'schema');
CREATE MACRO regrole(x void) _pg_oid(x::text, to_regrole(_pg_unless_number(x::text)), 'role');
CREATE MACRO regtype(x void) _pg_oid(x::text, to_regtype(_pg_unless_number(x::text)), 'type');
CREATE MACRO regproc(x void) _pg_oid(x::text, to_regproc(_pg_unless_number(x::text)), 'function');

CREATE MACRO _pg_name(id oid, found text) coalesce(found, CASE id WHEN 0 THEN '-' ELSE id::text END);
CREATE MACRO regclassout(id oid)
  _pg_name(id, (SELECT CASE WHEN visible THEN '' ELSE quote_ident(schema) || '.' END || quote_ident(name) FROM pg_skep.relations WHERE oid = id));
CREATE MACRO regnamespaceout(id oid) _pg_name(id, (SELECT quote_ident(name) FROM pg_skep.schemas WHERE oid = id));
CREATE MACRO regroleout(id oid) _pg_name(id, (SELECT quote_ident(name) FROM pg_skep.roles WHERE oid = id));
CREATE MACRO regtypeout(id oid) _pg_name(id, (SELECT spelling FROM pg_skep.types WHERE oid = id));
CREATE MACRO regprocout(id oid) _pg_name(id, (SELECT proname FROM pg_catalog.pg_proc WHERE oid = id));

CREATE MACRO pg_get_userbyid(id oid) coalesce((SELECT name FROM pg_skep.roles WHERE oid = id), 'unknown (OID=' || id::text || ')');
CREATE MACRO pg_table_is_visible(id oid) (SELECT visible FROM pg_skep.relations WHERE oid = id);
CREATE MACRO pg_type_is_visible(id oid) true;
CREATE MACRO pg_function_is_visible(id oid) true;
CREATE MACRO pg_collation_is_visible(id oid) true;
CREATE MACRO pg_operator_is_visible(id oid) true;
CREATE MACRO pg_opclass_is_visible(id oid) true;

-- Types

CREATE MACRO format_type(id oid, modifier int)
  CASE WHEN id = 1042 AND modifier = -1 THEN 'bpchar'
       WHEN id = 0 THEN '-'
       WHEN id IS NOT NULL THEN coalesce((SELECT spelling FROM pg_skep.types WHERE oid = id), '???') ||
         CASE WHEN modifier IS NULL OR modifier < 4 THEN ''
              WHEN id = 1700 THEN '(' || ((modifier - 4) / 65536)::text || ',' || ((modifier - 4) % 65536)::text || ')'
              WHEN id IN (1042, 1043) THEN '(' || (modifier - 4)::text || ')'
              ELSE '' END
  END;
CREATE MACRO _pg_char_max_length(id oid, modifier int) CASE WHEN id IN (1042, 1043) AND modifier >= 4 THEN modifier - 4 END;
CREATE MACRO _pg_numeric_precision(id oid, modifier int)
  CASE id WHEN 21 THEN 16 WHEN 23 THEN 32 WHEN 20 THEN 64 WHEN 700 THEN 24 WHEN 701 THEN 53
          WHEN 1700 THEN CASE WHEN modifier >= 4 THEN (modifier - 4) / 65536 END END;
CREATE MACRO _pg_numeric_scale(id oid, modifier int)
  CASE WHEN id IN (20, 21, 23) THEN 0 WHEN id = 1700 AND modifier >= 4 THEN (modifier - 4) % 65536 END;
CREATE MACRO _pg_datetime_precision(id oid, modifier int) CASE WHEN id = 1082 THEN 0 WHEN id IN (1083, 1114, 1184, 1186, 1266) THEN 6 END;

-- Comments and definitions. Expressions are stored as their text.

CREATE MACRO obj_description(id oid) (SELECT description FROM pg_catalog.pg_description WHERE objoid = id AND objsubid = 0);
CREATE MACRO obj_description(id oid, holder text) CASE WHEN holder IN ('pg_class', 'pg_namespace') THEN obj_description(id) END;
CREATE MACRO col_description(id oid, position int) (SELECT comment FROM pg_skep.notes WHERE relation = id AND number = position);
CREATE MACRO shobj_description(id oid, holder text) NULL::text;
CREATE MACRO pg_get_expr(source text, relation oid) source;
CREATE MACRO pg_get_expr(source text, relation oid, pretty bool) source;
CREATE MACRO pg_get_viewdef(view void) (SELECT definition FROM pg_skep.relations WHERE oid = regclass(view));
CREATE MACRO pg_get_viewdef(view void, pretty void) pg_get_viewdef(view);
CREATE MACRO pg_get_constraintdef(id oid) (SELECT min(definition) FROM pg_skep.constraints WHERE oid = id);
CREATE MACRO pg_get_constraintdef(id oid, pretty bool) pg_get_constraintdef(id);
CREATE MACRO pg_get_function_result(id oid) (SELECT format_type(prorettype, NULL) FROM pg_catalog.pg_proc WHERE oid = id);
CREATE MACRO pg_get_function_arguments(id oid) (SELECT 'internal' FROM pg_catalog.pg_proc WHERE oid = id);
CREATE MACRO pg_get_function_identity_arguments(id oid) pg_get_function_arguments(id);

-- PostgreSQL gives NULL for a number that names no object of the kind, and Skep has none of these kinds.

CREATE MACRO pg_get_indexdef(id oid) NULL::text;
CREATE MACRO pg_get_indexdef(id oid, position int, pretty bool) NULL::text;
CREATE MACRO pg_get_ruledef(id oid) NULL::text;
CREATE MACRO pg_get_ruledef(id oid, pretty bool) NULL::text;
CREATE MACRO pg_get_triggerdef(id oid) NULL::text;
CREATE MACRO pg_get_triggerdef(id oid, pretty bool) NULL::text;
CREATE MACRO pg_get_functiondef(id oid) NULL::text;
CREATE MACRO pg_get_partkeydef(id oid) NULL::text;
CREATE MACRO pg_get_statisticsobjdef_columns(id oid) NULL::text;
CREATE MACRO pg_get_serial_sequence(relation text, name text) NULL::text;
CREATE MACRO pg_tablespace_location(id oid) '';
CREATE MACRO pg_relation_is_publishable(id oid) false;
CREATE MACRO pg_stat_get_numscans(id oid) 0::bigint;

-- Sizes

CREATE MACRO pg_relation_size(t void) coalesce((SELECT bytes FROM pg_skep.sizes WHERE relation = regclass(t)), 0);
CREATE MACRO pg_table_size(t void) pg_relation_size(t);
CREATE MACRO pg_total_relation_size(t void) pg_relation_size(t);
CREATE MACRO pg_indexes_size(t void) 0::bigint;
CREATE MACRO pg_database_size(d void) (SELECT coalesce(sum(bytes), 0)::bigint FROM pg_skep.sizes);

-- Privileges

CREATE MACRO _pg_role(who void) CASE WHEN who::text ~ '^[0-9]+$' THEN who::text::bigint ELSE to_regrole(quote_ident(who::text)) END;
CREATE MACRO _pg_is_admin(who void) EXISTS (SELECT 1 FROM pg_skep.roles WHERE admin AND oid = _pg_role(who));
CREATE MACRO has_table_privilege(who void, t void, what text)
  _pg_is_admin(who) OR
  EXISTS (SELECT 1 FROM pg_skep.rights WHERE relation = regclass(t) AND role = _pg_role(who) AND strpos(upper(what), privilege) > 0);
CREATE MACRO has_table_privilege(t void, what text) has_table_privilege(current_user, t, what);
CREATE MACRO _pg_column_granted(who void, t void, c text, what text)
  upper(what) LIKE '%SELECT%' AND
  EXISTS (SELECT 1 FROM pg_skep.column_grants g
          WHERE relation = regclass(t) AND (c IS NULL OR c IN (name, number::text))
            AND (grantee = 'public' OR role = _pg_role(who) OR
                 EXISTS (SELECT 1 FROM pg_skep.members m WHERE m.member = _pg_role(who) AND m.role = g.role)));
CREATE MACRO has_any_column_privilege(who void, t void, what text) has_table_privilege(who, t, what) OR _pg_column_granted(who, t, NULL, what);
CREATE MACRO has_any_column_privilege(t void, what text) has_any_column_privilege(current_user, t, what);
CREATE MACRO has_column_privilege(who void, t void, c void, what text) has_table_privilege(who, t, what) OR _pg_column_granted(who, t, c::text, what);
CREATE MACRO has_column_privilege(t void, c void, what text) has_column_privilege(current_user, t, c, what);
CREATE MACRO has_schema_privilege(who void, s void, what text) lower(what) LIKE '%usage%' OR _pg_is_admin(who);
CREATE MACRO has_schema_privilege(s void, what text) has_schema_privilege(current_user, s, what);
CREATE MACRO has_database_privilege(who void, d void, what text) lower(what) ~ 'connect|temp' OR _pg_is_admin(who);
CREATE MACRO has_database_privilege(d void, what text) has_database_privilege(current_user, d, what);
CREATE MACRO has_function_privilege(who void, f void, what text) true;
CREATE MACRO has_function_privilege(f void, what text) true;
CREATE MACRO pg_has_role(who void, wanted void, what text)
  _pg_is_admin(who) OR _pg_role(who) = _pg_role(wanted) OR
  EXISTS (SELECT 1 FROM pg_skep.members WHERE member = _pg_role(who) AND role = _pg_role(wanted));
CREATE MACRO pg_has_role(role void, what text) pg_has_role(current_user, role, what);
