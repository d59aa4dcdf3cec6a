package ast

// AsOf picks an earlier version of a table, by its number or by a time.
type AsOf struct {
	ByTime bool
	Value  Expr
}

// Restore is RESTORE TABLE, and Hive's ALTER TABLE ... EXECUTE ROLLBACK.
type Restore struct {
	At
	Table     ObjectName
	Partition PartitionSpec
	To        AsOf
}

// Undrop brings back what was dropped last under a name. To has no parts unless it is to get another.
type Undrop struct {
	At
	Kind     ObjectKind
	Name, To ObjectName
}

// Purge deletes for good all the dropped tables of a name.
type Purge struct {
	At
	Table ObjectName
}

func (*Restore) statement() {}
func (*Undrop) statement()  {}
func (*Purge) statement()   {}
