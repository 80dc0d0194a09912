-- A cell that holds only imports is folded, so that a page opens with its prose.
local function only_imports(code)
  for line in code:gsub("%b()", ""):gmatch("[^\n]+") do
    local statement = line:match("^%s*(.*)")
    if not (statement:match("^import ") or statement:match("^from ") or statement == "if TYPE_CHECKING:") then
      return false
    end
  end
  return code ~= ""
end

function Div(cell)
  local code = cell.classes:includes("cell") and #cell.content == 1 and cell.content[1]
  if code and code.t == "CodeBlock" and only_imports(code.text) then
    code.attributes["code-fold"] = "true"
    code.attributes["code-summary"] = cell.attributes["export"] and "Imports" or "Imports for the examples"
    return cell
  end
end
