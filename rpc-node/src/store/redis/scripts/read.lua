#!lua flags=allow-oom
-- Returns {outcome, other nodes, {id, entry, …}, {question, verdict, …}}.
-- The outcome is 'missing', 'diverged', 'more' or 'all'.
local head_key, log = KEYS[1], KEYS[2]
local node, now, follow_until, _, _, after, max_entries, max_bytes = unpack(ARGV)

local head, others = read_head(head_key, node, now)
if not head.tail then
  fence(head_key)
  return {'missing', 0, {}, {}}
end
-- This write is also the fence for what is read.
redis.call('HSET', head_key, node, follow_until)
local other_nodes = #others > 0 and 1 or 0
if head.tail == after then return {'all', other_nodes, {}, head.verdicts} end

local first = redis.call('XRANGE', log, after, '+', 'COUNT', 1)[1]
if not first or (first[1] ~= after and not (after == '0-0' and string.sub(first[1], 1, 2) == '1-')) then
  return {'diverged', other_nodes, {}, {}}
end

-- XRANGE can't stop at a size, so it is asked for a few entries at a time.
local entries, bytes, last = {}, 0, after
repeat
  local found = redis.call('XRANGE', log, '(' .. last, '+', 'COUNT', 16)
  for _, entry in ipairs(found) do
    last, bytes = entry[1], bytes + #entry[2][2]
    entries[#entries + 1] = last
    entries[#entries + 1] = entry[2][2]
  end
until #found < 16 or bytes >= tonumber(max_bytes) or #entries / 2 >= tonumber(max_entries)
return {(last == head.tail or last == after) and 'all' or 'more', other_nodes, entries, head.verdicts}
