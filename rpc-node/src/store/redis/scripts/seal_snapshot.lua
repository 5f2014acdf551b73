#!lua flags=allow-oom
-- Puts a snapshot in force if it is whole and the log still holds its marker, and drops all other chunks.
local snapshot, log = KEYS[1], KEYS[2]
local marker, count = ARGV[1], tonumber(ARGV[2])

if #redis.call('XRANGE', log, marker, marker) == 1 and has_chunks(snapshot, marker, count) then
  redis.call('HSET', snapshot, 'marker', marker, 'chunks', count)
  redis.call('XTRIM', log, 'MINID', marker)
end
drop_other_chunks(snapshot)
return 1
