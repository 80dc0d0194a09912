-- Quarto loads jQuery and RequireJS from the network for any page with an HTML output. No page here uses them.
local function without_scripts(block)
  if block.text:find("npm/requirejs", 1, true) then
    return {}
  end
end

function Meta(meta)
  for at, include in ipairs(meta["header-includes"] or {}) do
    meta["header-includes"][at] = include:walk({ RawBlock = without_scripts })
  end
  return meta
end
