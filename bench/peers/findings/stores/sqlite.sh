# With synchronous=FULL, the default, the removal of the journal is not synced, and a commit is rolled back. EXTRA syncs it.
setup() { sqlite3 db 'create table t(x)'; }
workload() { sqlite3 db 'insert into t values (1)'; }
check() { [ "$(sqlite3 db 'select count(*) from t')" = 1 ]; }
