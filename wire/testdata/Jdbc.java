import java.math.BigDecimal;
import java.sql.*;

/** Uses a server as a JDBC tool does, and prints what it finds. */
public class Jdbc {
    public static void main(String[] args) throws Exception {
        try (Connection c = DriverManager.getConnection(args[0], "skep", args[1])) {
            DatabaseMetaData meta = c.getMetaData();
            print(meta.getTables(null, "public", "%", new String[] {"TABLE"}), "TABLE_NAME");
            print(meta.getColumns(null, "public", "sales", "%"), "COLUMN_NAME", "TYPE_NAME", "COLUMN_SIZE");

            // The driver names the statement on its fifth run, and asks for binary results from the sixth.
            PreparedStatement one = c.prepareStatement("SELECT id, amount, day FROM sales WHERE id = ? AND amount > ? AND day >= ?");
            for (int id = 1; id <= 7; id++) {
                one.setInt(1, id);
                one.setBigDecimal(2, new BigDecimal("0.005"));
                one.setDate(3, Date.valueOf("2020-01-01"));
                print(one.executeQuery(), "id", "amount", "day");
            }

            c.setAutoCommit(false);
            PreparedStatement insert = c.prepareStatement("INSERT INTO sales (id, note) VALUES (?, ?)");
            for (int id = 101; id <= 103; id++) {
                insert.setLong(1, id);
                insert.setString(2, "batch");
                insert.addBatch();
            }
            insert.executeBatch();
            Statement all = c.createStatement();
            all.setFetchSize(7);
            int rows = 0;
            for (ResultSet r = all.executeQuery("SELECT * FROM sales"); r.next(); ) {
                rows++;
            }
            c.rollback();
            System.out.println(rows);
            print(all.executeQuery("SELECT count(*) FROM sales"), "count");
        }
    }

    static void print(ResultSet r, String... columns) throws SQLException {
        while (r.next()) {
            for (String column : columns) {
                System.out.print(r.getString(column) + (column == columns[columns.length - 1] ? "\n" : " "));
            }
        }
    }
}
