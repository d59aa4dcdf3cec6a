package engine

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"strings"

	"skep/engine/storage"
	"skep/internal/auth"
	"skep/metastore"
	"skep/sql/ast"
	"skep/sql/sqlerr"
)

func (x *execution) createSchema(create *ast.CreateSchema) error {
	if err := checkName(create.Name); err != nil {
		return err
	}
	if strings.HasPrefix(create.Name, "pg_") || create.Name == "information_schema" || create.Name == sysSchema || create.Name == "$user" {
		return sqlerr.New(sqlerr.InvalidName, "the schema name %q is kept for the system", create.Name)
	}
	present, err := x.findSchema(create.Name)
	switch {
	case err != nil:
		return err
	case present != nil && create.IfNotExists:
		x.notice(fmt.Sprintf("schema %q already exists, skipping", create.Name))
		return nil
	case present != nil:
		return sqlerr.New(sqlerr.DuplicateSchema, "schema %q already exists", create.Name)
	}
	if err := x.mustAdminister("schema " + create.Name); err != nil {
		return err
	}
	schema := &metastore.Schema{
		ID: x.store.NewID(), Name: create.Name, Owner: x.client.Principal.Name, Comment: create.Comment,
		Properties: withProperties(nil, create.Properties),
	}
	if schema.Location, err = x.schemaFolder(cmp.Or(create.Location, metastore.Warehouse+"/"+folderName(create.Name)+".db")); err != nil {
		return err
	}
	return x.store.PutSchema(schema)
}

func (x *execution) schemaFolder(path string) (string, error) {
	if err := x.mustAdminister("the location of a database"); err != nil {
		return "", err
	}
	folder, err := x.resolveFolder(path)
	if err == nil && !storage.InDFS(folder) {
		err = sqlerr.Unsupported("a database outside the DFS").WithHint("Give each external table its LOCATION there.")
	}
	return folder, err
}

func (x *execution) alterSchema(alter *ast.AlterSchema) error {
	schema, err := x.schemaNamed(alter.Name)
	if err == nil {
		err = x.authorizeSchema(auth.Define, schema)
	}
	if err == nil && alter.Owner != "" {
		err = x.newOwner(alter.Owner)
	}
	if err == nil && alter.Location != "" {
		schema.Location, err = x.schemaFolder(alter.Location)
	}
	if err != nil {
		return err
	}
	schema.Owner, schema.Properties = cmp.Or(alter.Owner, schema.Owner), withProperties(schema.Properties, alter.Properties)
	return x.store.PutSchema(schema)
}

// ownTemporarySchema returns the schema of the session's temporary tables, and makes it if need be.
func (x *execution) ownTemporarySchema() (*metastore.Schema, error) {
	if x.temporarySchema == "" {
		x.temporarySchema = temporarySchema + "_" + strings.ToLower(rand.Text()[:12])
	}
	if schema, err := x.store.Schema(x.temporarySchema); schema != nil || err != nil {
		return schema, err
	}
	schema := &metastore.Schema{
		ID: x.store.NewID(), Name: x.temporarySchema, Owner: x.client.Principal.Name, Master: x.engine.config.Journal.NodeID(),
		Location: metastore.Warehouse + "/_temporary.db/" + x.temporarySchema,
	}
	return schema, x.store.PutSchema(schema)
}

// dropSchemaIfExists drops a schema with all that it holds.
func dropSchemaIfExists(txn *metastore.Txn, name string) error {
	schema, err := txn.Schema(name)
	if schema == nil || err != nil {
		return err
	}
	tables, err := txn.Tables(name)
	for i := 0; i < len(tables) && err == nil; i++ {
		err = dropTable(txn, tables[i], false)
	}
	if err != nil {
		return err
	}
	return txn.DropSchema(schema)
}

func (x *execution) dropSchema(name ast.ObjectName, cascade bool) (missing, err error) {
	schema, err := x.findSchema(strings.Join(name.Parts, "."))
	if schema == nil || err != nil {
		return sqlerr.New(sqlerr.InvalidSchemaName, "schema %q does not exist", name.Last()), err
	}
	if schema.Name == metastore.DefaultSchema {
		return nil, sqlerr.New(sqlerr.DependentObjectsExist, "the default schema cannot be dropped")
	}
	tables, err := x.store.Tables(schema.Name)
	if err = cmp.Or(err, x.authorizeSchema(auth.Define, schema)); err != nil {
		return nil, err
	}
	if len(tables) > 0 && !cascade {
		return nil, sqlerr.New(sqlerr.DependentObjectsExist, "schema %q is not empty: it holds %q", schema.Name, tables[0].Name).
			WithHint("Add CASCADE to drop its tables too.")
	}
	return nil, dropSchemaIfExists(x.store, schema.Name)
}
